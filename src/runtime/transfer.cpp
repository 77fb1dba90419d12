#include "runtime/transfer.h"

#include "texture/packing.h"

namespace texelrt::runtime {

using texture::Layout;
using texture::StorageKind;

namespace {

// Calls `transfer` for each layer group of one layer, or for each part of a buffer. The layer groups of a tensor with
// one layer are adjacent, and take one call.
template <class Bytes, class Transfer>
void forEachRegion(const Layout& layout, const StorageParts& parts, int layer, texture::AtlasOffset offset, Bytes bytes,
                   const Transfer& transfer) {
  const texture::Tiling& tiling = layout.getTiling();
  if (layout.getLayerGroupRows() > 0 && tiling.getLayerCount() == 1)
    return transfer(*parts[0], {layout.getWidth(), 0, layout.getLayerGroupRows(), offset}, bytes);
  const bool isTexture = layout.getKind() == StorageKind::TextureArray;
  const int64_t texels = isTexture ? layout.getLayerGroupRows() * layout.getWidth().value() : layout.getPartTexels();
  const size_t regionBytes = texels > 0 ? texels * getTexelBytes(layout.getFormat()) : bytes.size();
  for (int64_t index = 0; !bytes.empty(); ++index) {
    const size_t size = std::min(regionBytes, bytes.size());
    const device::Region region{layout.getWidth(), isTexture ? index * tiling.getLayerCount() + layer : 0, 0, offset};
    transfer(*parts[isTexture ? 0 : index], region, bytes.first(size));
    bytes = bytes.subspan(size);
  }
}

}  // namespace

int64_t countBytes(const StorageParts& parts) {
  int64_t bytes = 0;
  for (const std::shared_ptr<device::Storage>& part : parts) bytes += part->getSpec().getByteCount();
  return bytes;
}

void uploadTensor(device::Device& device, const Tensor& tensor, const Layout& layout, const StorageParts& parts,
                  texture::AtlasOffset offset) {
  const Tensor components =
      layout.getTiling().elementBits < 32
          ? tensor
          : tensor.cast(getTexelBytes(layout.getFormat()) == 8 ? DataType::Float16
                                                               : texture::getComponentType(tensor.type()));
  const auto uploadLayer = [&](int layer, std::span<const std::byte> bytes) {
    forEachRegion(layout, parts, layer, offset, bytes, [&](device::Storage& storage, device::Region region, auto data) {
      device.upload(storage, region, data);
    });
  };
  if (isRowMajor(layout)) return uploadLayer(0, components.bytes());

  std::vector<std::byte> packed;
  if (layout.getKind() != StorageKind::TextureArray) {
    packTexels(components, layout, std::nullopt, packed);
    return uploadLayer(0, packed);
  }
  // One layer at a time, so that a large weight is never in memory three times.
  for (int layer = 0; layer < layout.getTiling().getLayerCount(); ++layer) {
    packTexels(components, layout, layer, packed);
    uploadLayer(layer, packed);
  }
}

Tensor downloadTensor(device::Device& device, const Layout& layout, const StorageParts& parts, DataType type,
                      const Shape& shape, texture::AtlasOffset offset, void* destination) {
  Tensor components = destination != nullptr ? Tensor::view(type, shape, destination)
                                             : Tensor::uninitialized(texture::getComponentType(type), shape);
  forEachRegion(
      layout, parts, 0, offset, components.mutableBytes(),
      [&](device::Storage& storage, device::Region region, auto data) { device.download(storage, region, data); });
  return isFloat(type) ? components : components.cast(type);
}

}  // namespace texelrt::runtime
