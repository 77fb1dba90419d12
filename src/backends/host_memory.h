// Limits of host memory, which is also the device memory of a software renderer. Linux overcommits: an allocation past
// these limits succeeds, and the process is killed when it touches the pages.
#pragma once

#include <cstdint>

namespace texelrt::device {

/// Physical memory, or the cgroup's limit if that is lower.
int64_t getHostMemoryBytes();

/// Whether the process's resource limits and the overcommit policy allow `bytes` more to be allocated now.
bool canAllocateHostMemory(int64_t bytes);

}  // namespace texelrt::device
