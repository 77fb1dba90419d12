// The layouts of a loop's states.
#pragma once

#include "compiler/kernel.h"

namespace texelrt::compiler {

/// For a state whose producer prefers no layout.
texture::Layout makeStateLayout(const ir::Dims& shape, DataType type, const Target& target);

/// Stacks `sliceCount` tensors of layout `slice` along a new first axis. Each slice starts on a new row, so that a draw
/// can write one. The texture may be wider than that of `slice`.
texture::Layout makeHistoryLayout(const texture::Layout& slice, ir::Dim sliceCount, const Target& target);

/// `slice` with the width of `history`: the layout of the pass that writes one slice.
texture::Layout makeSliceLayout(const texture::Layout& slice, const texture::Layout& history, const Target& target);

}  // namespace texelrt::compiler
