// Nodes as plain data, without pointers: the form in which a compiled plan holds its host operations and constants.
#pragma once

#include "ir/graph.h"
#include "ir/shape_program.h"

namespace texelrt::ir {

/// One operation of an expression.
struct Instruction {
  Op op = Op::Literal;
  DataType type = DataType::Float32;
  int slot = 0;                         ///< The axis of an Index, or the index of a Load's source among the inputs.
  Extent value{};                       ///< The bits of a Literal, the offset of a Linear, or the value of an extent.
  std::vector<int> arguments{};         ///< Indices of earlier instructions.
  std::vector<int64_t> coefficients{};  ///< Of a Linear.

  bool operator==(const Instruction&) const = default;
};

/// What a node computes from its inputs.
struct NodeRecord {
  Primitive primitive = Primitive::Input;
  DataType type = DataType::Float32;
  Extents shape{};
  std::vector<int> inputs{};        ///< Indices of earlier records.
  std::vector<Instruction> body{};  ///< The last one is the result.
  Extents reduced{};
  Combiner combiner = Combiner::Sum;
  Contraction contraction = Contraction::None;
  HostCall call{};
  Tensor tensor{};  ///< Of a Constant.
};

/// `inputs` has the index of a record for each of `node.inputs`.
NodeRecord recordNode(const Node& node, std::vector<int> inputs, ShapeProgramBuilder& extents);

/// Whether the node differs between runs.
bool hasDynamicExtents(const NodeRecord& record);

/// Sets `nodes[index]` to the node of `record`, for the interpreter. `nodes` has those of all earlier records.
void restoreNode(const NodeRecord& record, const ExtentValues& extents, size_t index, std::deque<Node>& nodes);

}  // namespace texelrt::ir
