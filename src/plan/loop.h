// A loop of a CompiledPlan. Its body is the steps between a LoopStep and the matching LoopEndStep.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/shape_program.h"

namespace texelrt::plan {

/// A loop-carried value on the host. Each field is a host tensor.
struct HostState {
  std::optional<int> initial;  ///< Absent if the body does not read the state.
  int current = 0;             ///< Set to `initial` before the first iteration, and to `next` after each.
  int next = 0;
  std::optional<int> result;   ///< Set to `current` after the loop.
  std::optional<int> history;  ///< `next` of each iteration, stacked along a new first axis.
};

/// A loop-carried value on the device. The body's passes read `tensors[0]` and write `tensors[1]`; in iterations with
/// an odd index the two are exchanged.
struct DeviceState {
  std::array<int, 2> tensors{};
  /// Both tensors have a first axis of slices, and iteration i writes only slice (i + 1) / 2. A compute shader adds
  /// that offset itself. A draw is moved down by the rows of the earlier slices, into whichever layer group holds it,
  /// and its parameter 0 becomes its former `y` minus its new one.
  bool keepsHistory = false;
};

struct Loop {
  ir::Extent tripCount{};  ///< With a condition, the maximum.
  /// A host tensor with an Int64 scalar: the index of the iteration.
  int index = 0;
  int iterationCount = 0;          ///< Likewise: the number of iterations that ran.
  std::optional<int> condition{};  ///< A host tensor with a Bool scalar, tested before each iteration.
  std::vector<HostState> hostStates{};
  std::vector<DeviceState> deviceStates{};
};

/// Calls `visit` with a reference to each field of `loop`, which may be const, that is a host tensor.
void forEachHostTensor(auto& loop, const auto& visit) {
  visit(loop.index);
  visit(loop.iterationCount);
  if (loop.condition) visit(*loop.condition);
  for (auto& state : loop.hostStates) {
    visit(state.current);
    visit(state.next);
    for (auto* tensor : {&state.initial, &state.result, &state.history}) {
      if (*tensor) visit(**tensor);
    }
  }
}

/// A parameter of a kernel's launches that takes the index of an enclosing loop.
struct LoopParameter {
  int parameter = 0;
  int loop = 0;
};

struct LoopStep {
  int loop = 0;
};

struct LoopEndStep {
  int loop = 0;
};

}  // namespace texelrt::plan
