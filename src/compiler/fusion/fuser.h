// Operator fusion. A value stays a definition, which is inlined into its consumers, until one needs it materialized.
#pragma once

#include "compiler/fusion/pass_builder.h"
#include "compiler/fusion/placement.h"

namespace texelrt::compiler {

/// A kernel has at least one axis.
inline ir::Dims getKernelShape(ir::Value value) { return value.rank() == 0 ? ir::Dims{1} : value.shape(); }

class Fuser {
 public:
  /// `moveToDevice` returns the operand slot of a value that is not computed on the device.
  Fuser(PassBuilder& passBuilder, const Placements& placements, const Target& target,
        std::function<int(ir::Value)> moveToDevice);

  /// Records the definition of a Map or Reduce. Its inputs on the device must already be defined.
  void define(ir::Value value);
  /// Materializes `value` in `layout`, which is flat or has the value's shape. Returns the operand slot.
  int copyTo(ir::Value value, const texture::Layout& layout);

  /// Whether `value` selects among several tensors, and has several consumers, as a decoder's cache does.
  bool isSharedConcatenation(ir::Value value);
  /// As `copyTo` for a flat layout, from which later consumers then read the value.
  int materializeFlat(ir::Value value, const texture::Layout& layout);

  // For loops, whose variables and results are views of tensors that no kernel defines.
  /// `prototype` has the type and bounds of an element, for makeOperandLoad.
  void defineAs(ir::Value value, const std::function<ir::Expr(const ir::Index&, const ir::Expr& prototype)>& element);
  ir::Expr loadScalar(ir::Value value) { return getDefinition(value).kernel.body; }
  /// Returns the operand slot of `value` if it is materialized already, or has a reduction, so that it must be.
  std::optional<int> materializeReduction(ir::Value value);

 private:
  struct Definition {
    Kernel kernel;
    std::vector<int> origins{};
    bool isMaterialized = false;  ///< The kernel only loads a tensor of its own shape.
    bool isDecoded = false;       ///< The kernel widens a narrow constant, so every consumer inlines it.
  };
  class KernelBuilder;

  int addCopy(const Definition& definition, const texture::Layout& layout);
  Definition& getDefinition(ir::Value value);
  void materialize(ir::Value value, const LayoutPreference& preference = {});

  PassBuilder& passBuilder_;
  const Placements& placements_;
  const Target& target_;
  std::function<int(ir::Value)> moveToDevice_;
  std::unordered_map<int, Definition> definitions_;
};

}  // namespace texelrt::compiler
