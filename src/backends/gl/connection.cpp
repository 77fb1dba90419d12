#include "backends/gl/connection.h"

#include <exception>
#include <optional>
#include <utility>

#include "backends/gl/caller_state.h"
#include "backends/gl/capabilities.h"
#include "backends/gl/conditional_render.h"
#include "backends/gl/context.h"
#include "backends/gl/context_marker.h"
#include "backends/gl/worker.h"
#include "base/fail.h"

namespace texelrt::gl {
namespace {

class OwnedConnection final : public Connection {
 public:
  void open(const DeviceOptions& options) {
    worker_.call([&] {
      context_ = openContext(options);
      queryContext(context_->getLoader(), options, context_->description);
      createSharedObjects();
      bindSharedObjects();
      constexpr GLuint kDriverMaximum = 0xFFFFFFFF;
      if (getApi().MaxShaderCompilerThreadsKHR != nullptr) getApi().MaxShaderCompilerThreadsKHR(kDriverMaximum);
      getApi().checkErrors("setting up the context");
    });
    // Spinning would take a core from a software renderer's threads.
    if (!getCapabilities().usesHostMemory) worker_.enableSpinWait();
  }

  ~OwnedConnection() override {
    worker_.post([context = context_.release()] { delete context; });
  }

  bool isAdopted() const override { return false; }
  // Drains the queue: if the process exits next, the driver would shut down while a task is still deleting objects.
  void leave() noexcept override { worker_.waitUntilIdle(); }
  void call(const Task& task) override { worker_.call(task); }
  void post(Task task) override { worker_.post(std::move(task)); }

 private:
  std::unique_ptr<Context> context_;
  Worker worker_;
};

class AdoptedConnection final : public Connection {
 public:
  AdoptedConnection(Device::ProcLoader loader, const DeviceOptions& options) {
    queryContext(loader, options, "adopted");
    getApi().clearErrors();
    createSharedObjects();
    marker_.emplace(getApi());
    conditionalRender_.emplace(getApi());
    getApi().checkErrors("adopting the context");
  }

  ~AdoptedConnection() override {
    if (!deferredDeletions_.empty()) {
      disableDeleteFunctions();
      for (const Task& task : deferredDeletions_) task();
    }
    if (!marker_->isCurrent()) return;
    deleteSharedObjects();
    conditionalRender_->deleteQuery();
  }

  bool isAdopted() const override { return true; }

  void enter() noexcept override {
    try {
      checkContextUsable();
      callerState_.emplace(getApi(), getCapabilities().stage, getUnitCount());
      conditionalRender_->suspendCondition();
    } catch (...) {
      enterError_ = std::current_exception();
      callerState_.reset();
      return;
    }
    bindSharedObjects();
    for (const Task& task : std::exchange(deferredTasks_, {})) task();
    for (const Task& task : std::exchange(deferredDeletions_, {})) task();
  }

  void leave() noexcept override {
    conditionalRender_->resumeCondition();
    callerState_.reset();
  }

  void call(const Task& task) override {
    if (!callerState_) std::rethrow_exception(enterError_);
    task();
  }

  void post(Task task) override {
    if (callerState_) {
      task();
    } else {
      deferredTasks_.push_back(std::move(task));
    }
  }

  void postDeletion(Task task) override {
    if (callerState_) return task();
    deferredDeletions_.push_back(std::move(task));
  }

 private:
  void checkContextUsable() const {
    const Api& gl = getApi();
    // In another context, even one of the same share group, this device's names denote the caller's objects.
    if (!marker_->isCurrent()) {
      if (gl.GetString(GL_VERSION) != nullptr) gl.checkNotLost();
      failDevice("the adopted OpenGL context is not current on this thread, or was lost");
    }
    if (!gl.isCompatibilityProfile) return;
    // Draws render nothing in these modes, and neither can be suspended without losing the caller's data.
    if (const GLint list = gl.queryInteger(GL_LIST_INDEX); list != 0)
      failDevice("the adopted OpenGL context is compiling display list {}; call glEndList first", list);
    if (const GLint mode = gl.queryInteger(GL_RENDER_MODE, GL_RENDER); mode != GL_RENDER)
      failDevice("the adopted OpenGL context has GL_RENDER_MODE {:#x}; call glRenderMode(GL_RENDER) first", mode);
  }

  std::optional<ContextMarker> marker_;
  std::optional<ConditionalRenderBypass> conditionalRender_;
  std::optional<CallerState> callerState_;  ///< Set between a successful `enter` and `leave`.
  std::exception_ptr enterError_;           ///< Why the last `enter` failed.
  std::vector<Task> deferredTasks_;
  std::vector<Task> deferredDeletions_;
};

}  // namespace

std::unique_ptr<Connection> Connection::open(const DeviceOptions& options) {
  auto connection = std::make_unique<OwnedConnection>();
  connection->open(options);
  return connection;
}

std::unique_ptr<Connection> Connection::adopt(Device::ProcLoader loader, const DeviceOptions& options) {
  return std::make_unique<AdoptedConnection>(loader, options);
}

void Connection::queryContext(Device::ProcLoader loader, const DeviceOptions& options, const std::string& description) {
  api_ = std::make_unique<Api>(loader);
  profile_ = &target::matchProfile(api_->queryString(GL_RENDERER));
  capabilities_ = queryCapabilities(*api_, *profile_, options);
  info_ = queryDeviceInfo(*api_, capabilities_);
  info_.profile = profile_->name;
  info_.context = description;
}

void Connection::createSharedObjects() {
  const Api& gl = getApi();
  gl.GenVertexArrays(1, &vertexArray_);
  gl.GenSamplers(1, &sampler_);
  gl.SamplerParameteri(sampler_, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl.SamplerParameteri(sampler_, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  for (const GLenum axis : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
    gl.SamplerParameteri(sampler_, axis, GL_CLAMP_TO_EDGE);
  }
}

void Connection::bindSharedObjects() const {
  getApi().BindVertexArray(vertexArray_);
  if (capabilities_.hasExactDerivatives) getApi().Hint(GL_FRAGMENT_SHADER_DERIVATIVE_HINT, GL_NICEST);
  for (int unit = 0; unit < getUnitCount(); ++unit) getApi().BindSampler(unit, sampler_);
}

void Connection::disableDeleteFunctions() {
  api_->DeleteShader = api_->DeleteProgram = [](GLuint) {};
  api_->DeleteBuffers = api_->DeleteFramebuffers = api_->DeleteTextures = [](GLsizei, const GLuint*) {};
  api_->DeleteSync = [](GLsync) {};
}

void Connection::deleteSharedObjects() const {
  getApi().DeleteVertexArrays(1, &vertexArray_);
  getApi().DeleteSamplers(1, &sampler_);
}

}  // namespace texelrt::gl
