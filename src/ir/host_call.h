// The operations that only the host computes, named so that a plan can hold them as data.
#pragma once

#include <cstdint>
#include <vector>

namespace texelrt::ir {

/// A kernel may see an input of narrow floats as either that type or Float32.
enum class HostKernel : uint8_t {
  Determinant,    ///< Of each square matrix of the input.
  TruePositions,  ///< The row-major positions at which a Bool tensor is true.
  /// For [lines..., count] indices, gives [lines..., extent]: the last position in the line that has each index, or -1.
  LastOccurrences,
  /// Groups the equal slices along the first axis; see UniqueRow. The attribute says whether the groups are sorted.
  Unique,
  /// From boxes, scores, the IoU threshold and the score threshold, gives rows of batch, class and box, padded with -1.
  /// The attributes are center_point_box, whether the score threshold applies, and the maximum boxes per class.
  NonMaxSuppression,
  CountSelectedBoxes,  ///< The rows of NonMaxSuppression that are not padding.
  /// From the lower and upper edge in hertz, gives the DFT bin of each mel band's edge. The attributes are dft_length
  /// and sample_rate.
  MelBandEdges,
};

/// The rows of HostKernel::Unique's result. Each is as long as the input; what the groups do not fill is zero.
enum UniqueRow { kFirstSliceOfGroup, kGroupOfSlice, kGroupSize, kUniqueRowCount };

struct HostCall {
  HostKernel kernel = HostKernel::Determinant;
  std::vector<int64_t> attributes{};

  bool operator==(const HostCall&) const = default;
};

}  // namespace texelrt::ir
