// A device that records each pass that it prepares, and can report lower limits than the real one has.
#pragma once

#include <functional>
#include <map>
#include <ostream>

#include "support/forwarding_device.h"

namespace texelrt::test {

struct RecordedPass {
  plan::Program program;  ///< As the device compiled it.
  std::vector<plan::Launch> launches;

  bool contains(std::string_view code) const { return program.source.contains(code); }
  bool writesFloat16() const { return getTexelBytes(program.interface.output.format) == 8; }
  bool writesSeveralLayerGroups() const {
    return std::ranges::any_of(launches, [](const plan::Launch& launch) { return launch.firstLayer > 0; });
  }
};

inline void PrintTo(const RecordedPass& pass, std::ostream* out) {
  const shader::Interface& interface = pass.program.interface;
  *out << "\n"
       << interface.targets << " targets, " << interface.threads << " threads, " << interface.sharedBytes
       << " shared bytes, " << getTexelBytes(interface.output.format) << " bytes per texel, " << pass.launches.size()
       << " launches";
}

using CapabilityLimiter = std::function<void(target::DeviceCapabilities&)>;

class RecordingDevice : public ForwardingDevice {
 public:
  explicit RecordingDevice(const texelrt::Device& inner, const CapabilityLimiter& limitCapabilities = {})
      : ForwardingDevice(inner.driver()) {
    if (limitCapabilities) limitCapabilities(capabilities_);
  }

  std::shared_ptr<device::Program> compile(const plan::Program& program) override {
    std::shared_ptr<device::Program> handle = ForwardingDevice::compile(program);
    programs_[handle.get()] = program;
    return handle;
  }
  std::vector<std::unique_ptr<device::PreparedPass>> prepareAll(std::span<const device::Pass> passes) override {
    for (const device::Pass& pass : passes) passes_.push_back({programs_.at(pass.program.get()), pass.launches});
    return ForwardingDevice::prepareAll(passes);
  }

  const std::vector<RecordedPass>& getPasses() const { return passes_; }

 private:
  std::map<const device::Program*, plan::Program> programs_;
  std::vector<RecordedPass> passes_;
};

}  // namespace texelrt::test
