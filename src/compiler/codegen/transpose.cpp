#include "compiler/codegen/dispatch.h"

namespace texelrt::compiler {

using ir::Dim;
using ir::Expr;
using ir::Op;
using shader::Builder;

namespace {

struct TransposeShape {
  Dim batch;
  Dim rows;  ///< Of the source.
  Dim columns;
};

// The simplifier has dropped axes of size 1 and merged adjacent ones. Try the remaining divisors as the extents, and
// accept the pair that reproduces `position`.
std::optional<TransposeShape> matchTranspose(const Expr& position, Dim size) {
  ir::Dims factors;
  forEachSubexpression(position, [&](const Expr& x) {
    const std::optional<Dim> factor = x.op() == Op::FloorMod ? asDim(x.arg(1)) : std::nullopt;
    if (factor && *factor > 1) factors.push_back(*factor);
  });
  for (const Dim& rows : factors) {
    ir::Dims candidates = factors;
    candidates.push_back(size / rows);
    for (const Dim& columns : candidates) {
      if (getSizeHint(rows) < 4 || getSizeHint(columns) < 4 || columns == 0) continue;
      const Dim batch = size / (rows * columns);
      if (!areIdentical(batch * rows * columns, size)) continue;
      const ir::Index index = unflatten(ir::makeIndexVariable(0, size), ir::Dims{batch, columns, rows});
      if ((flatten(ir::Index{index[0], index[2], index[1]}, ir::Dims{batch, rows, columns}) - position).asInteger() ==
          0)
        return TransposeShape{batch, rows, columns};
    }
  }
  return std::nullopt;
}

bool isFlatBuffer(const texture::Layout& layout) {
  return layout.getShape().size() == 1 && layout.getTiling().getLayerCount() == 1 && layout.getPartTexels() == 0 &&
         getTexelBytes(layout.getFormat()) == 16 && layout.getTiling().elementBits == 32;
}

}  // namespace

std::optional<GeneratedShader> generateTranspose(const ScheduledKernel& scheduled, const Target& target,
                                                 ir::ShapeProgramBuilder& extents) {
  const Expr& load = scheduled.kernel.body;
  if (target.overrides.tiledTranspose == 0 || getIntrinsic(load) != Intrinsic::OperandLoad ||
      scheduled.operands.size() != 1)
    return std::nullopt;
  const texture::Layout& source = scheduled.operands[0];
  if (!isFlatBuffer(source) || !isFlatBuffer(scheduled.output) || source.getShape() != scheduled.kernel.shape)
    return std::nullopt;
  const std::optional<TransposeShape> shape = matchTranspose(load.arg(0), source.getShape()[0]);
  if (!shape) return std::nullopt;

  const int side = target.rules.workgroups.transposeTileSide;
  const int threads = target.rules.workgroups.transposeThreads;
  const DataType type = texture::getComponentType(load.type());
  const auto makeScalarBinding = [&](const char* name, const texture::Layout& layout) {
    return shader::Binding{name, layout.getKind(), layout.getFormat(), type, 1};
  };
  Builder builder({.interface = {.stage = shader::Stage::Compute,
                                 .inputs = {makeScalarBinding("source0", source)},
                                 .output = makeScalarBinding("result", scheduled.output),
                                 .threads = threads}});
  // The padding column avoids bank conflicts in workgroup memory.
  const int tile = builder.declareSharedArray("tile", type, 1, side * (side + 1));
  const ir::Dims tiles{shape->batch, ceilDiv(shape->rows, side), ceilDiv(shape->columns, side)};
  Dispatch dispatch(builder, scheduled.output, product(tiles));
  const ir::Index index = unflatten(dispatch.getGroupIndex(), tiles);
  const Expr start = index[0] * (shape->rows * shape->columns);
  const Expr thread = Builder::getBuiltin(shader::Builtin::Thread, threads);
  const Expr inner = thread % side;
  for (int firstRow = 0; firstRow < side; firstRow += threads / side) {
    const Expr outer = thread / side + firstRow;
    const Expr address = start + (index[1] * side + outer) * shape->columns + index[2] * side + inner;
    builder.storeShared(tile, outer * (side + 1) + inner,
                        makeIntrinsic(Intrinsic::Fetch, {.type = type, .args = {address}}));
  }
  builder.emitBarrier();
  for (int firstRow = 0; firstRow < side; firstRow += threads / side) {
    const Expr outer = thread / side + firstRow;
    const Expr row = index[1] * side + inner;
    const Expr column = index[2] * side + outer;
    builder.emitIf(row < shape->rows && column < shape->columns, [&] {
      dispatch.emitStore(start + column * shape->rows + row, builder.loadShared(tile, inner * (side + 1) + outer));
    });
  }
  return std::move(dispatch).finish(0, target, extents);
}

}  // namespace texelrt::compiler
