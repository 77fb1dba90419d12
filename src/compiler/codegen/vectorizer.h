// Turns a kernel's scalar expressions into shader expressions on texels.
#pragma once

#include <array>

#include "compiler/codegen/bit_fields.h"
#include "compiler/kernel.h"

namespace texelrt::compiler {

/// The output index of each of a texel's four components.
using TexelIndex = std::array<ir::Index, 4>;
TexelIndex getTexelIndex(const texture::Layout& layout, const ir::Index& threadTile, const ir::Expr& layer,
                         const ir::Expr& quadLane = 0);

/// Each component's load becomes a component of a fetch. Equal expressions are one expression, so loads that the
/// simplifier finds in one texel share a fetch, within a texel and across a whole thread tile.
class Vectorizer {
 public:
  /// An operand in several parts takes as many bindings, in order.
  explicit Vectorizer(std::span<const texture::Layout> operands);

  /// `expr` at four output indices. The result is a scalar if all four are equal.
  ir::Expr vectorize(const ir::Expr& expr, const TexelIndex& outer, const ir::Index& reduced = {});
  /// The same for Dequantization::integers, in fewer operations.
  ir::Expr vectorizeIntegers(const ir::Expr& integers, const TexelIndex& outer, const ir::Index& reduced);
  /// Says that `value` holds the result of `reduction` for the texel at `outer`.
  void bindResult(const Reduction& reduction, const TexelIndex& outer, const ir::Expr& value);

 private:
  /// The values of the index variables, for each component.
  struct Point {
    TexelIndex outer;
    ir::Index reduced;

    const ir::Expr& getIndex(int component, int axis) const {
      return axis < kFirstReducedAxis ? outer[component][axis] : reduced[axis - kFirstReducedAxis];
    }
  };
  /// An expression at `componentCount` components of a point. Only the axes that it depends on are compared.
  struct Evaluation {
    ir::Expr expr;
    const Point* point;
    int firstComponent;
    int componentCount;

    bool operator==(const Evaluation& other) const;
    Hash hash() const;
  };
  /// Some expressions within one operand.
  template <class Expressions>
  struct OperandKey {
    int slot;
    int axis;
    Expressions expressions;

    bool operator==(const OperandKey& other) const {
      return slot == other.slot && axis == other.axis &&
             std::ranges::equal(expressions, other.expressions, &ir::Expr::equals);
    }
    Hash hash() const {
      Hash result = combineHash(slot, axis);
      for (const ir::Expr& expr : expressions) result = combineHash(result, expr.hash());
      return result;
    }
  };

  ir::Expr evaluateTexel(const ir::Expr& expr, const Point& point);
  ir::Expr evaluateScalar(const ir::Expr& expr, const Point& point, int component);
  ir::Expr convertIntegers(const ir::Expr& conversion, const Point& point);
  ir::Expr loadElement(const ir::Expr& load, const ir::Index& index);
  BitField loadBitField(const ir::Expr& load, const ir::Index& index);
  std::pair<ir::Expr, std::vector<texture::TiledIndex>> locateElement(const ir::Expr& load, const ir::Index& index);
  ir::Expr fetchTexel(int slot, DataType type, std::span<const texture::TiledIndex> index) const;

  std::span<const texture::Layout> operands_;
  std::vector<int> firstBindings_;
  std::deque<Point> points_;
  HashMap<Evaluation, ir::Expr> results_{kInitialBucketCount};
  ir::ExprMap<ir::Expr> boundResults_;  ///< By the ReductionResult with its evaluated index.
  HashMap<OperandKey<std::array<ir::Expr, 1>>, texture::TiledIndex> tiledIndices_{kInitialBucketCount};
  HashMap<OperandKey<std::vector<ir::Expr>>, ir::Expr> fetches_{kInitialBucketCount};
};

}  // namespace texelrt::compiler
