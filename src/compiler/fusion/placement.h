// Assigns each value to the host or the device, and finds the values that can be fused into an epilogue.
#pragma once

#include "compiler/kernel.h"
#include "compiler/segments.h"

namespace texelrt::compiler {

struct Placement {
  bool isLeaf = false;     ///< Supplied by the run, or constant-folded on the host: its inputs are not visited.
  bool needsHost = false;  ///< The device cannot compute it.
  bool isOnHost = false;
  bool isOnDevice = false;  ///< Shape arithmetic may be computed on both.
  bool isDecoded = false;   ///< See NarrowConstants, also for the next.
  int elementBits = 32;

  int consumerCount = 0;  ///< On the device. A download or an output texture counts as one.
  /// Every consumer loads each element once, and all paths from it meet in one value. So it can be computed in that
  /// value's kernel without recomputation.
  bool isEpilogueFusable = false;
};

class Placements {
 public:
  Placements(const Segment& segment, const Target& target);

  const std::vector<ir::Value>& getOrder() const { return order_; }  ///< Each value after its inputs.
  const Placement& operator[](ir::Value value) const { return byId_[value->id]; }

 private:
  void chooseLocations(const Segment& segment, const Target& target);
  void findEpilogueOps(const Segment& segment, const Target& target);

  std::vector<ir::Value> order_;
  std::vector<Placement> byId_;
};

/// For each axis of a load's source, the consumer's axis that indexes it, or -1 if it has size 1. Absent unless every
/// index is a distinct axis of the consumer.
std::optional<std::vector<int>> findAxisMapping(const ir::Expr& load, const ir::Dims& sourceShape,
                                                const ir::Dims& consumerShape);

/// The consumer's axes, larger than 1, along which a load with `axisMapping` is broadcast.
std::vector<int> findBroadcastAxes(const std::vector<int>& axisMapping, const ir::Dims& consumerShape);

}  // namespace texelrt::compiler
