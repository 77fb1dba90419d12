#pragma once

namespace texelrt::plan {

/// The first and the last step that use a tensor.
struct Lifetime {
  int first = -1;
  int last = -1;
};

}  // namespace texelrt::plan
