#pragma once

#include <malloc.h>

#include <cstdint>

#ifdef __SANITIZE_ADDRESS__
extern "C" size_t __sanitizer_get_current_allocated_bytes();  // NOLINT: AddressSanitizer's name
#endif

namespace texelrt::test {

/// Bytes allocated through malloc, which include a software renderer's device memory.
inline int64_t getHeapBytes() {
#ifdef __SANITIZE_ADDRESS__  // It replaces malloc, and mallinfo2 then reports nothing.
  return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
#else
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
#endif
}

}  // namespace texelrt::test
