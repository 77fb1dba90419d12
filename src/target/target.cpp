#include "target/target.h"

#include <algorithm>

#include "base/fail.h"

namespace texelrt::target {
namespace {

const ScheduleRules& getStageRules(const GpuProfile& profile, ShaderStage stage) {
  return stage == ShaderStage::Compute ? profile.compute : profile.fragment;
}

void applyCapabilitiesAndOverrides(Target& target) {
  const DeviceCapabilities& capabilities = target.capabilities;
  const ScheduleOverrides& overrides = target.overrides;
  ScheduleRules& rules = target.rules;
  rules.code.maxTileTexels = overrides.targets.value_or(rules.code.maxTileTexels);
  if (!target.hasWorkgroups()) rules.code.maxTileTexels = std::min(rules.code.maxTileTexels, capabilities.maxTargets);
  if (overrides.unroll) rules.code.matMulUnroll = rules.code.pointwiseConvUnroll = *overrides.unroll;
  if (overrides.textureWidth) rules.textures.minWidth = rules.textures.preferredWidth = *overrides.textureWidth;
  rules.textures.samplesTextures = overrides.sampleTextures.value_or(rules.textures.samplesTextures) != 0;
  rules.textures.usesAtlas =
      capabilities.supportsTextureBarrier && overrides.atlas.value_or(rules.textures.usesAtlas) != 0;
  if (!capabilities.hasExactDerivatives) rules.quads.maxAccumulators = 0;
  rules.workgroups.threads = std::min(overrides.threads.value_or(rules.workgroups.threads), capabilities.maxThreads);
}

void checkOverrides(const Target& target) {
  const ScheduleOverrides& overrides = target.overrides;
  const auto checkAtMost = [](std::string_view name, std::optional<int> value, int limit, std::string_view reason) {
    if (value > limit) failInvalid("tuning setting {}={} cannot be honoured: {}", name, *value, reason);
  };
  const int tileTexels = target.rules.code.maxTileTexels;
  const std::string tileLimit = fmt::format("a tile has at most {} texels", tileTexels);
  checkAtMost("targets", overrides.targets, tileTexels, fmt::format("the device has {} render targets", tileTexels));
  const int columns = overrides.columns.value_or(1);
  const int positions = overrides.tileHeight.value_or(1) * overrides.tileWidth.value_or(1);
  checkAtMost("columns*tileHeight*tileWidth", columns * positions, tileTexels, tileLimit);
  // No contraction with this tile needs fewer registers than its accumulators, its operands in the better order of
  // terms, and one address.
  const CodeLimits& limits = target.rules.code;
  const bool mayHoldWeights = columns == 1 && limits.maxStationaryAddresses > 0;
  const int operandTexels = (mayHoldWeights ? std::min(positions, kComponentsPerTexel) : positions) + columns;
  if (limits.maxTileRegisters &&
      limits.countRegisters(columns * positions + operandTexels, 1) > *limits.maxTileRegisters) {
    failInvalid(
        "tuning settings columns={} and tileHeight*tileWidth={} cannot be honoured: the tile exceeds the profile's {} "
        "registers",
        columns, positions, *limits.maxTileRegisters);
  }
  if (target.hasWorkgroups()) checkAtMost("textureWidth", overrides.textureWidth, 0, "compute shaders write buffers");
  checkAtMost("stack", overrides.atlas, target.rules.textures.usesAtlas, "the device has no texture barrier");
  checkAtMost("uniformWeights", overrides.uniformWeights, target.allowsUniformWeights(),
              "uniform weights need fragment shaders, float32 storage and a profile that has them");
  checkAtMost("sampleTextures", overrides.sampleTextures, !target.hasWorkgroups(), "compute shaders read buffers");
  checkAtMost("tiledTranspose", overrides.tiledTranspose, target.hasWorkgroups(),
              "fragment shaders have no workgroups");
  checkAtMost("threads", overrides.threads, target.hasWorkgroups() ? target.capabilities.maxThreads : 0,
              target.hasWorkgroups() ? fmt::format("a workgroup has at most {} threads", target.capabilities.maxThreads)
                                     : "fragment shaders have no workgroups");
  if (overrides.quadSlices > 1) {
    checkAtMost("columns", overrides.columns, 1, "a tile that is shared in a quad has one texel of columns");
    checkAtMost("uniformWeights", overrides.uniformWeights, 0, "the lanes of a quad read different weights");
  }
  if (target.rules.quads.maxAccumulators == 0) {
    checkAtMost("quadPositions", overrides.quadPositions, 0, "the device or its profile does not share sums in quads");
    checkAtMost("quadSlices", overrides.quadSlices, 1, "the device or its profile does not share sums in quads");
  }
}

}  // namespace

Target makeTarget(const DeviceCapabilities& capabilities, const GpuProfile& deviceProfile,
                  const SessionOptions& options) {
  Target target{
      .capabilities = capabilities,
      .rules = getStageRules(options.like.empty() ? deviceProfile : findProfile(options.like), capabilities.stage),
      .workarounds = deviceProfile.workarounds,
      .overrides = parseOverrides(options.tuning),
      .packing = options.packing,
      .fp16 = options.fp16,
      .fuse = options.fuse,
      .fastMath = options.fastMath};
  // The watchdog is the actual device's.
  target.rules.maxOperationsPerFlush = std::min(target.rules.maxOperationsPerFlush,
                                                getStageRules(deviceProfile, capabilities.stage).maxOperationsPerFlush);
  applyCapabilitiesAndOverrides(target);
  if (capabilities.stage != ShaderStage::None) checkOverrides(target);
  return target;
}

}  // namespace texelrt::target
