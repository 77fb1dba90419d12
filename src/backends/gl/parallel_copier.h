// A multithreaded memcpy for large transfers. One core reaches only about a fifth of the bandwidth of a GPU's bus.
#pragma once

#include <deque>
#include <span>

#include "backends/gl/worker.h"

namespace texelrt::gl {

/// Starts its threads at the first large copy. Not thread-safe.
class ParallelCopier {
 public:
  static size_t getMaxThreadCount();
  void copy(std::span<const std::byte> source, std::byte* destination);

 private:
  std::deque<Worker> workers_;
};

}  // namespace texelrt::gl
