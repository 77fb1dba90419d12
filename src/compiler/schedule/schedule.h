// How a kernel's work is divided among invocations and loop iterations. The code generators only follow it.
#pragma once

#include "base/rounding.h"
#include "compiler/kernel.h"
#include "plan/loop_work.h"
#include "plan/schedule_candidates.h"

namespace texelrt::compiler {

using target::kBytesPerTexel;
using target::kComponentsPerTexel;
using target::kLanesPerQuad;

struct Schedule {
  texture::Tiling tiling;     ///< Of the output. One invocation computes one thread tile.
  std::vector<int> unroll{};  ///< For each reduced axis, the elements in one loop iteration.

  // Split-K.
  std::vector<int> slices{};  ///< For each reduced axis. Their product is `partials` × `threadSlices`.
  int partials = 1;           ///< If more than 1, the output gains a last axis of partial results for a second pass.
  int threadSlices = 1;       ///< Threads that combine their results in workgroup memory.
  int quadSlices = 1;         ///< Quad lanes that take alternate texels of `quadAxis`, and combine through derivatives.
  int quadAxis = 0;           ///< Among the reduced axes.

  int threads = 1;              ///< In a workgroup.
  bool uniformWeights = false;  ///< The weights are in a uniform block, and each row group is one draw.
  bool prefetches = false;      ///< Each iteration of the innermost loop fetches for the next.
  /// An iteration completes one texel of the tile before it starts the next, so its weights stay live and not its
  /// inputs.
  bool isWeightStationary = false;
  bool hasSerialFetches = false;   ///< The tile leaves registers for only one fetch in flight.
  bool hasPlainWeights = false;    ///< See ContractionInfo.
  bool mergesLayerGroups = false;  ///< A fragment computes its tile of every layer group, in one draw.

  plan::LoopWork loopWork{};

  plan::ScheduleCandidates candidates{};

  int getQuadSlices(size_t reducedAxis) const { return static_cast<int>(reducedAxis) == quadAxis ? quadSlices : 1; }
};

/// What the consumer of a kernel's output prefers.
struct LayoutPreference {
  std::vector<int> components{};  ///< Empty for any. A contraction has its own.
  int positionStep = 1;           ///< How many positions along a row the consumer advances at a time.
  /// The axis along which its quad lanes read adjacent texels, or -1 if it uses no quads.
  std::optional<int> quadLaneAxis{};
  std::optional<texture::Layout> layout{};  ///< Mandatory, for a tensor that leaves the plan.

  bool operator==(const LayoutPreference&) const = default;
};

Schedule chooseSchedule(const Kernel& kernel, std::span<const Operand> operands, const LayoutPreference& preference,
                        const Target& target);

/// The cost of one more pass, in the unit of target::ThroughputCosts.
double getPassCost(const Target& target);

/// For PassReport::schedule.
ir::DimText describeSchedule(const Kernel& kernel, const Schedule& schedule);

}  // namespace texelrt::compiler
