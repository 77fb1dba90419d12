// Everything that the compiler knows besides the model: capabilities, profile, overrides and the session's options.
#pragma once

#include <map>

#include "target/capabilities.h"
#include "target/gpu_profile.h"
#include "target/schedule_overrides.h"
#include "texelrt/session.h"

namespace texelrt::target {

/// A candidate for each of some contractions, in the text of plan::ScheduleCandidates.
using ScheduleChoices = std::map<std::string, std::string>;

struct Target {
  DeviceCapabilities capabilities;
  /// Of the device's shader stage, limited to its capabilities, with the overrides that replace a rule applied.
  ScheduleRules rules;
  DriverWorkarounds workarounds;
  ScheduleOverrides overrides;
  Packing packing = Packing::Auto;
  bool fp16 = false;
  bool fuse = true;
  bool fastMath = false;
  /// What measurement prefers to the cost model's choice. One that is not among a contraction's candidates is ignored.
  ScheduleChoices choices{};
  int reportedCandidateCount = 0;  ///< Of each contraction, in the plan.

  /// Whether invocations form workgroups with shared memory and write buffers, rather than render targets.
  bool hasWorkgroups() const { return capabilities.stage == ShaderStage::Compute; }
  bool allowsUniformWeights() const { return rules.textures.hasUniformWeights && !hasWorkgroups() && !fp16; }
};

/// Schedules follow `options.like`, or else `deviceProfile`. The workarounds are always those of `deviceProfile`.
/// Throws for an override that the device cannot honour.
Target makeTarget(const DeviceCapabilities& capabilities, const GpuProfile& deviceProfile,
                  const SessionOptions& options);

}  // namespace texelrt::target
