// Which constants keep fewer than 32 bits per element on the device, and which are decoded there instead of folded.
#pragma once

#include <unordered_map>

#include "ir/graph.h"

namespace texelrt::compiler {

class NarrowConstants {
 public:
  /// `values` are in topological order, and include the inputs of each constant among them.
  NarrowConstants(std::span<const ir::Value> values, int64_t minElementCount);

  /// The bits that hold each element of `value` exactly, if it is folded.
  int getElementBits(ir::Value value) const { return getStorage(value).elementBits; }
  /// Whether `value` widens a narrow constant, as DequantizeLinear and Cast do. Each consumer computes it in place.
  bool isDecoded(ir::Value value) const { return getStorage(value).operationCount > 0; }

 private:
  struct Storage {
    int elementBits = 32;
    int operationCount = 0;  ///< To decode one element, loads included. Zero if the value is folded.
  };

  Storage getStorage(ir::Value value) const;
  int countElementBits(ir::Value value) const;
  int countDecodeOperations(ir::Value value, int elementBits) const;

  std::unordered_map<int, Storage> storageByValueId_;
};

/// The Float32 that the unsigned integer `bits` encodes in `type`, a float type that textures lack.
ir::Expr decodeFloatBits(const ir::Expr& bits, DataType type);

}  // namespace texelrt::compiler
