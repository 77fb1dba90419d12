#include "ops/nn/families.h"
#include "ops/nn/support.h"

namespace texelrt::ops {
namespace {

Value lowerNonMaxSuppression(Context& c) {
  Graph& graph = c.graph;
  const Value scores = requireRank(requireType(c.getInput(1), DataType::Float32, "scores"), 3, "scores");
  const Value boxes = requireShape(c.getInput(0), {scores.dim(0), scores.dim(2), 4}, "boxes");
  requireSameType(boxes, scores);
  const auto isProvided = [&](int inputIndex) { return c.hasInput(inputIndex) && c.getInput(inputIndex).size() > 0; };
  const auto getThreshold = [&](int inputIndex, std::string_view operandName) {
    return fill(graph, {},
                isProvided(inputIndex) ? cast(loadOnlyElement(c.getInput(inputIndex), operandName), DataType::Float32)
                                       : Expr(0.0));
  };
  const int64_t maxBoxesPerClass =
      isProvided(2) ? std::clamp<int64_t>(c.resolveDim(c.getInput(2)), 0, kMaxTensorElements) : 0;
  const ir::HostCall suppression{ir::HostKernel::NonMaxSuppression,
                                 {c.readBool("center_point_box"), isProvided(4), maxBoxesPerClass}};
  const Dim capacity = scores.dim(0) * scores.dim(1) * minDim(maxBoxesPerClass, scores.dim(2));
  if (capacity == 0) return fill(graph, {0, 3}, 0);

  const Value rows =
      graph.host({boxes, scores, getThreshold(3, "iou_threshold"), getThreshold(4, "score_threshold")}, DataType::Int64,
                 {capacity, 3}, suppression, {-1, std::ranges::fold_left(scores.shape(), Dim(0), ir::maxDim)});
  return slice(
      graph, rows, 0, 0,
      c.resolveDim(graph.host({rows}, DataType::Int64, {}, {ir::HostKernel::CountSelectedBoxes}, {0, capacity})));
}

}  // namespace

Family getDetectionFamily() {
  static constexpr Operator kOperators[] = {
      {"NonMaxSuppression", 10, 5, "center_point_box", lowerNonMaxSuppression, "Runs on the host."}};
  return {"Detection", kOperators};
}

}  // namespace texelrt::ops
