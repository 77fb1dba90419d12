// The internal operators that convert a sequence or optional from and to two tensors; see model/flat_interface.h.
#include "model/flat_interface.h"
#include "ops/builders.h"
#include "ops/graph_lowerer.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

/// Parses the list of ranks and extents. An extent that equals the one in `declaredShape` is static.
std::vector<Dims> parseShapeList(std::span<const Dim> list, const Integers& declaredShape) {
  std::vector<Dims> shapes;
  while (!list.empty()) {
    const int64_t rank = list.front();
    if (rank < 0 || rank >= std::ssize(list)) failInvalid("rank {} exceeds the list of shapes", rank);
    Dims& shape = shapes.emplace_back(list.begin() + 1, list.begin() + 1 + rank);
    for (size_t axis = 0; axis < shape.size() && shape.size() == declaredShape.size(); ++axis) {
      if (shape[axis] == declaredShape[axis]) shape[axis] = declaredShape[axis];
    }
    list = list.subspan(1 + rank);
  }
  return shapes;
}

Value lowerUnflattenValue(Context& c) {
  const bool isSequence = c.readBool("is_sequence");
  const Integers declaredShape = c.readInts("declared_shape");
  const Dims list = c.resolveDims(c.getInput(1));
  if (list.empty() || list[0] == model::kAbsentTensorCount) {
    c.setOutput(0, NodeValue{});
    return {};
  }
  const std::vector<Dims> shapes = parseShapeList(std::span(list).subspan(1), declaredShape);
  if (std::ssize(shapes) > kMaxIterations)
    failUnsupported("the sequence has {} tensors; the limit is {}", shapes.size(), kMaxIterations);
  Dims sizes;
  for (const Dims& shape : shapes) sizes.push_back(product(shape));
  Values tensors = splitInto(c.graph, requireRank(c.getInput(0), 1, "input 0"), 0, sizes);
  for (size_t index = 0; index < shapes.size(); ++index)
    tensors[index] = reshape(c.graph, tensors[index], shapes[index]);
  if (!isSequence && tensors.size() != 1) failInvalid("an optional holds one tensor, not {}", tensors.size());
  c.setOutput(0, isSequence ? NodeValue{.sequence = std::make_shared<const Values>(tensors)} : NodeValue{tensors[0]});
  return {};
}

Value lowerFlattenValue(Context& c) {
  const NodeValue value = c.getInputValue(0);
  const bool isSequence = c.readBool("is_sequence"), isOptional = c.readBool("is_optional");
  const bool isAbsent = !value.tensor && !value.sequence;
  if (isAbsent ? !isOptional : isSequence != (value.sequence != nullptr)) {
    failInvalid("the output is {}, which its declared type does not allow", isAbsent       ? "an empty optional"
                                                                            : value.tensor ? "a tensor"
                                                                                           : "a sequence");
  }
  Values tensors = value.sequence ? *value.sequence : Values(isAbsent ? 0 : 1, value.tensor);
  Dims list{isAbsent ? model::kAbsentTensorCount : std::ssize(tensors)};
  for (Value& tensor : tensors) {
    list.emplace_back(tensor.rank());
    list.insert(list.end(), tensor.shape().begin(), tensor.shape().end());
    tensor = reshape(c.graph, tensor, {tensor.size()});
  }
  c.setOutput(1, c.graph.dims(list));
  return tensors.empty() ? c.graph.constant(Tensor()) : concat(c.graph, tensors, 0);
}

}  // namespace

Family getInterfaceFamily() {
  static constexpr std::string_view kNote = "Added by a session for a sequence or optional in the model's interface.";
  static constexpr Operator kOperators[] = {
      {"FlattenValue", {1, 1}, 1, "is_optional is_sequence", lowerFlattenValue, kNote, model::kInternalDomain},
      {"UnflattenValue", {1, 1}, 2, "declared_shape is_sequence", lowerUnflattenValue, kNote, model::kInternalDomain},
  };
  return {"Internal operators", kOperators};
}

}  // namespace texelrt::ops
