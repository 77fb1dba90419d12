#pragma once

#include <string>

#include "texelrt/error.h"

namespace texelrt {

/// Returns `work()`. An error from it is thrown again with `subject` in front of its message.
template <class Work>
auto withErrorContext(const std::string& subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.kind(), subject + ": " + error.what());
  }
}

}  // namespace texelrt
