// The layouts of tensors that enter or leave a plan. All are row-major, four elements to a texel, so the host packs
// nothing.
#pragma once

#include "compiler/kernel.h"

namespace texelrt::compiler {

/// For a DeviceTensor. It depends on the size alone, so that any plan on the device can read it.
texture::Layout makeDeviceTensorLayout(ir::Dim size, DataType type, const Target& target);

/// For a tensor that is uploaded, or written to be read back. It is shaped like working tensors, so that it can share
/// their storage.
texture::Layout makeTransferLayout(ir::Dim size, DataType type, bool isWritten, const Target& target);

/// The caller's texture as a tensor [height, width, 4].
texture::Layout makeCallerTextureLayout(const ir::Dim& height, const ir::Dim& width, const Target& target);

}  // namespace texelrt::compiler
