#include "backends/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace texelrt::device {

int64_t getHostMemoryBytes() {
  static const int64_t kBytes = [] {
    int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
    }
    return bytes;
  }();
  return kBytes;
}

bool canAllocateHostMemory(int64_t bytes) {
  if (bytes <= 0) return true;
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return false;
  munmap(mapping, bytes);
  return true;
}

}  // namespace texelrt::device
