// Moving tensors between the host and their layout on a device.
#pragma once

#include "backends/device.h"
#include "texture/layout.h"

namespace texelrt::runtime {

/// The storage of one tensor: one for each of Layout::getStorageSpecs().
using StorageParts = std::vector<std::shared_ptr<device::Storage>>;

int64_t countBytes(const StorageParts& parts);

/// `tensor` has as many elements as the layout. Padding becomes zero, unless no packing is needed.
void uploadTensor(device::Device& device, const Tensor& tensor, const texture::Layout& layout,
                  const StorageParts& parts, texture::AtlasOffset offset = {});

/// Reads a row-major layout. Float16 comes back as Float32. If `destination` is not null, the result is a view of it;
/// `type` must then be its own component type.
Tensor downloadTensor(device::Device& device, const texture::Layout& layout, const StorageParts& parts, DataType type,
                      const Shape& shape, texture::AtlasOffset offset = {}, void* destination = nullptr);

}  // namespace texelrt::runtime
