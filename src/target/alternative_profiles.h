// Which other rows of the profile table are worth measuring on a device.
#pragma once

#include "target/gpu_profile.h"

namespace texelrt::target {

/// Orders GPUs by the size of the shaders that their rules produce.
int getShaderScale(const GpuProfile& profile);

/// Most promising first: `deviceProfile` if it describes a known GPU, then the others from the largest down. A known
/// GPU is not offered a far larger one's rules, since its driver could take minutes to compile one such shader.
std::vector<const GpuProfile*> listAlternativeProfiles(const GpuProfile& deviceProfile);

}  // namespace texelrt::target
