// Runs a device's GL calls in its context: on a dedicated thread, or inline in the caller's adopted context.
#pragma once

#include <functional>
#include <memory>

#include "backends/gl/api.h"
#include "target/capabilities.h"
#include "target/gpu_profile.h"

namespace texelrt::gl {

/// Tasks run in order, with the context current and in the state that the device expects.
class Connection {
 public:
  using Task = std::function<void()>;

  static std::unique_ptr<Connection> open(const DeviceOptions& options);
  static std::unique_ptr<Connection> adopt(Device::ProcLoader loader, const DeviceOptions& options);
  virtual ~Connection() = default;

  const Api& getApi() const { return *api_; }
  const target::DeviceCapabilities& getCapabilities() const { return capabilities_; }
  const target::GpuProfile& getProfile() const { return *profile_; }
  const DeviceInfo& getInfo() const { return info_; }
  virtual bool isAdopted() const = 0;

  /// `call` and `post` are valid only between `enter` and `leave`.
  virtual void enter() noexcept {}
  virtual void leave() noexcept {}

  virtual void call(const Task& task) = 0;  ///< Synchronous; rethrows what `task` throws.
  virtual void post(
      Task task) = 0;  ///< Asynchronous; dropped if the context never becomes current. `task` must not throw.
  /// As `post`, for a task that only destroys an object. If the context never becomes current, the task still runs, to
  /// free host memory, but its glDelete calls do nothing.
  virtual void postDeletion(Task task) { post(std::move(task)); }

 protected:
  /// These need the context to be current.
  void queryContext(Device::ProcLoader loader, const DeviceOptions& options, const std::string& description);
  void createSharedObjects();
  void bindSharedObjects() const;
  void deleteSharedObjects() const;

  void disableDeleteFunctions();
  int getUnitCount() const {
    return capabilities_.maxInputs + 1;
  }  ///< One extra slot for the uniform block or the output buffer.

 private:
  std::unique_ptr<Api> api_;
  target::DeviceCapabilities capabilities_;
  const target::GpuProfile* profile_ = nullptr;
  DeviceInfo info_;
  GLuint vertexArray_ = 0;
  GLuint sampler_ = 0;
};

}  // namespace texelrt::gl
