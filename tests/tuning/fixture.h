#pragma once

#include <gmock/gmock.h>

#include "tuning/scripted_device.h"

namespace texelrt::test {

class TuningFixture : public ::testing::Test {
 protected:
  using Sources = std::set<std::string>;

  TuneResult tune(const Model& model, const SessionOptions& sessionOptions = {}, const TuneOptions& options = {},
                  const Inputs& inputs = makeInputs()) {
    const device::DeviceLock lock(*device_);
    session::Runner runner(model, Device(device_), sessionOptions);
    return session::tuneSchedules(runner, inputs, options, [&] { return device_->seconds; });
  }

  /// The tuner times shaders that are specialized for the inputs' sizes.
  static SessionOptions fixShapes(SessionOptions options, const Inputs& inputs = makeInputs()) {
    for (const auto& [name, input] : inputs) {
      const Shape& shape = std::get<Tensor>(input).shape();
      options.shapes[name].assign(shape.begin(), shape.end());
    }
    return options;
  }

  /// The shaders that a new session runs.
  Sources listSources(const Model& model, const SessionOptions& options = {}, const Inputs& inputs = makeInputs()) {
    device_->executedSources.clear();
    Session(model, Device(device_), fixShapes(options, inputs)).run(inputs);
    return device_->executedSources;
  }

  bool isTuned(const Model& model, const SessionOptions& options = {}, const Inputs& inputs = makeInputs()) {
    return Session(model, Device(device_), fixShapes(options, inputs)).profile(inputs).tuned;
  }

  /// Gives the shaders of every profile 1 ms, and those of other candidates `milliseconds`. Call it before tuning.
  void scriptCandidateTime(double milliseconds) {
    for (const std::string& name : getProfileNames()) profileSources_.merge(listSources(model_, {.like = name}));
    device_->getMilliseconds = [this, milliseconds](const std::string& source, bool) {
      return profileSources_.contains(source) ? 1 : milliseconds;
    };
  }

  /// Gives the shaders of `profile` a tenth of the time of all others.
  void scriptFastProfile(const std::string& profile) {
    device_->getMilliseconds = [fast = listSources(model_, {.like = profile})](const std::string& source, bool) {
      return fast.contains(source) ? 1 : 10;
    };
  }

  TemporaryDirectory directory_;
  std::shared_ptr<ScriptedDevice> device_ = std::make_shared<ScriptedDevice>(directory_.getPath(), "desktop");
  Model model_ = buildMatMulChain();
  Sources profileSources_;
};

}  // namespace texelrt::test
