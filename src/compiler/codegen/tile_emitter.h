// Emits the code that computes one thread tile. Fragment and compute shaders share it.
#pragma once

#include "compiler/codegen/generators.h"
#include "compiler/codegen/vectorizer.h"
#include "shader/builder.h"

namespace texelrt::compiler {

class TileEmitter {
 public:
  /// `header` needs no bindings.
  TileEmitter(const ScheduledKernel& scheduled, shader::Shader header, const Target& target);

  shader::Builder& getBuilder() { return builder_; }
  Vectorizer& getVectorizer() { return vectorizer_; }
  std::vector<TexelIndex> getTexelIndices(const ir::Index& tile, const ir::Expr& quadLane = 0) const;

  /// Emits the loops over one split-K `slice` of `reduction`, or over one of that slice's `quadSlices`. Returns the
  /// result for each texel.
  std::vector<ir::Expr> emitReduction(const Reduction& reduction, std::span<const TexelIndex> texels,
                                      const ir::Expr& slice, const ir::Expr& quadSlice = 0);
  /// The kernel's body, converted to the output's format. The reductions' results must have been bound.
  ir::Expr computeStoredValue(const TexelIndex& texel);

 private:
  struct ReductionLoop;
  void redeclareOuterCounters(ReductionLoop& loop);
  void emitLoops(ReductionLoop& loop, size_t axis);
  void emitTerms(ReductionLoop& loop, size_t axis, ir::Index& point, const ir::Expr& isValid);
  void emitDequantizedTerm(ReductionLoop& loop, size_t texel, const ir::Index& point);
  void emitBlockSum(ReductionLoop& loop, size_t texel);

  const ScheduledKernel& scheduled_;
  const target::ScheduleRules& rules_;
  bool groupsTerms_;  ///< Those of one texel of the depth are added up in half precision, then accumulated.
  shader::Builder builder_;
  Vectorizer vectorizer_;
};

}  // namespace texelrt::compiler
