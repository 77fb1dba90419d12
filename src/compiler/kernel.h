// A kernel is the fused primitives that one pass computes, as scalar expressions.
#pragma once

#include "ir/graph.h"
#include "ir/rewrite.h"
#include "shader/intrinsics.h"
#include "target/target.h"
#include "texture/layout.h"

namespace texelrt::compiler {

using shader::getIntrinsic;
using shader::Intrinsic;
using target::Target;

/// In a kernel, reduced axes are numbered from here, so that output axes can be added and removed.
inline constexpr int kFirstReducedAxis = 32;
constexpr uint64_t getAxisBit(int axis) { return uint64_t{1} << axis; }
inline bool dependsOnAxis(const ir::Expr& expr, int axis) { return axis >= 0 && (expr->axes & getAxisBit(axis)) != 0; }
inline bool dependsOnReducedAxis(const ir::Expr& expr) { return (expr->axes >> kFirstReducedAxis) != 0; }

/// The extent that schedules assume, so that they decide alike for every value of a dynamic dimension.
inline int64_t getSizeHint(ir::Dim dim) { return std::max<int64_t>(dim.getSizeHint(), 1); }

struct Reduction {
  ir::Dims extents;
  ir::Combiner combiner = ir::Combiner::Sum;
  ir::Expr term;    ///< May use the results of the reductions before it.
  ir::Expr result;  ///< The ReductionResult that stands for it.
  ir::Contraction contraction = ir::Contraction::None;
  int columnAxis = -1;              ///< Of a contraction: the output axis that selects weights, unless it has size 1.
  std::vector<int> positionAxes{};  ///< Of a contraction: the rows, or the spatial axes, that are larger than 1.

  /// The last reduced axis: K of a MatMul, the input channels of a Conv.
  int getDepthAxis() const { return kFirstReducedAxis + static_cast<int>(extents.size()) - 1; }
  const ir::Expr& getLeft() const { return term.arg(0); }
  const ir::Expr& getRight() const { return term.arg(1); }
  bool operator==(const Reduction& other) const;
};

/// Each element of the output is `body`. Loads are OperandLoad intrinsics, and no float is Float16.
struct Kernel {
  ir::Dims shape;  ///< At least one axis.
  ir::Expr body;
  /// At most one, except with workgroups, where several of one extent may reduce the same row.
  std::vector<Reduction> reductions{};
  int rowAxis = -1;  ///< An output axis along which the reductions' results are shared, not recomputed.
  /// The body reads the reduction's results at other components of its texel, which must lie along the last axis.
  bool combinesComponents = false;

  const Reduction* findContraction() const;
  std::vector<ir::Expr> getExpressions() const;  ///< Each reduction's term, then the body.
  std::vector<ir::Expr> findLoads() const;       ///< Each distinct OperandLoad.
  Kernel rewrite(ir::Rewriter rewriter) const;
  ir::Dim countOperations() const;  ///< On floats, for the whole output.
  bool isView() const;              ///< Only moves elements, perhaps adding constant padding.
  bool operator==(const Kernel& other) const;
  Hash hash() const;
};

/// A tensor that a kernel reads. A constant has no layout until its consumer's schedule gives it one.
struct Operand {
  DataType type = DataType::Float32;
  ir::Dims shape;
  std::optional<texture::Layout> layout;
  /// It stays float32 under float16 storage, as does whatever is computed from statistics alone.
  bool isStatistic = false;
  int elementBits = 32;  ///< Of a constant: what holds each element exactly.

  bool operator==(const Operand& other) const {
    return type == other.type && areIdentical(shape, other.shape) && layout == other.layout &&
           isStatistic == other.isStatistic && elementBits == other.elementBits;
  }
};

/// The element of operand `slot` at `index`, with the type and bounds of `prototype`.
ir::Expr makeOperandLoad(int slot, ir::Index index, const ir::Expr& prototype);
/// The load of the largest operand that is not a constant: the one worth reading in whole texels.
ir::Expr findMainLoad(const Kernel& kernel, std::span<const Operand> operands);
/// The distinct OperandLoad expressions within `expr`.
std::vector<ir::Expr> findLoads(const ir::Expr& expr);
/// The operations of `expr` other than loads and index arithmetic.
int countArithmetic(const ir::Expr& expr);
/// The axis along which `index` has a stride of one, if there is one; else the last axis that it uses, or -1.
int findUnitStrideAxis(const ir::Expr& index);

/// For some axes, how far a consumer advances between two texels.
using AxisSteps = std::vector<std::pair<int, int>>;
/// Whether a consumer that advances by `steps` knows statically which components it needs, and needs all four.
bool readsWholeTexels(const ir::Expr& load, const texture::Layout& layout, const AxisSteps& steps);

}  // namespace texelrt::compiler
