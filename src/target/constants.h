// Facts that hold on every GPU. Values that differ between GPUs, or were fitted on one, are in a GpuProfile.
#pragma once

namespace texelrt::target {

inline constexpr int kComponentsPerTexel = 4;
inline constexpr int kBytesPerTexel = 16;  ///< With 32-bit components.
inline constexpr int kLanesPerQuad = 4;

}  // namespace texelrt::target
