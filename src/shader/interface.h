// What a backend must know of a shader to bind and launch it.
#pragma once

#include <string>
#include <vector>

#include "texelrt/tensor.h"
#include "texture/storage.h"

namespace texelrt::shader {

/// An input or the output. A Fetch returns, and a Store takes, `componentCount` values of `type`; the printer converts
/// from and to `format`. A Fetch outside the storage may return anything, but must be harmless.
struct Binding {
  std::string name;
  texture::StorageKind kind = texture::StorageKind::TextureArray;
  texture::TexelFormat format = texture::TexelFormat::Float32;
  DataType type = DataType::Float32;  ///< Float32, Int32 or UInt32.
  int componentCount = 4;             ///< 1 views a 32-bit Buffer as an array of scalars.
  int64_t blockTexels = 0;            ///< Of a UniformBlock: the declared length, which every bound range has.

  bool operator==(const Binding&) const = default;
};

enum class Stage : uint8_t { Fragment, Compute };

struct Interface {
  Stage stage = Stage::Fragment;
  std::vector<Binding> inputs;  ///< At most one is a UniformBlock.
  Binding output;
  int targets = 1;          ///< Of a fragment shader.
  int threads = 1;          ///< In a workgroup.
  int64_t sharedBytes = 0;  ///< Of workgroup memory.
  int parameterCount = 0;   ///< Integer uniforms.

  bool operator==(const Interface&) const = default;
};

}  // namespace texelrt::shader
