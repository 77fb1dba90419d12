#include "texture/packing.h"

#include <array>

namespace texelrt::texture {
namespace {

/// What one index along one axis adds to an element's offset in the source and in the packed components.
struct Offsets {
  int64_t source;
  int64_t packed;
};
using AxisOffsets = std::vector<std::vector<Offsets>>;

// With `layer`, only that layer's elements, at offsets within the layer.
AxisOffsets computeOffsets(const Layout& layout, std::optional<int> layer) {
  const Tiling& tiling = layout.getTiling();
  const size_t rank = layout.getShape().size();
  const bool interleavesLayers = layout.getKind() == StorageKind::UniformBlock;
  const int64_t tileComponents =
      int64_t{4} * tiling.getTileSide() * tiling.getTileSide() * (interleavesLayers ? tiling.getLayerCount() : 1);
  std::vector<int64_t> tileStrides(rank);
  int64_t tileCount = 1;
  for (int i = static_cast<int>(rank) - 1; i >= 0; --i) {
    if (i == tiling.rowGroupAxes - 1) tileCount = layout.getRowGroupPitch();
    tileStrides[tiling.axisOrder[i]] = tileCount * tileComponents;
    tileCount *= layout.getTileCounts()[tiling.axisOrder[i]];
  }
  const int64_t componentsPerLayer = layer ? 0 : interleavesLayers ? 4 : 4 * layout.getTexelsPerLayer().value();
  AxisOffsets offsets(rank);
  int64_t sourceStride = 1;
  int64_t componentStride = 1;
  int64_t layerStride = 1;
  int64_t quadLaneStride = 4;
  for (size_t axis = rank; axis-- > 0;) {
    const int components = tiling.components[axis];
    const int tile = tiling.tile[axis];
    const int runLength = tiling.getLaneRun(axis);
    for (int64_t i = 0; i < layout.getShape()[axis]; ++i) {
      const int64_t run = i / components / runLength;
      const int64_t indexInTile = (run / tiling.getQuadLanes(axis) * runLength + i / components % runLength) % tile;
      if (layer && indexInTile != *layer / layerStride % tile) continue;
      const int64_t packed = i / tiling.getTileExtent(axis) * tileStrides[axis] +
                             run % tiling.getQuadLanes(axis) * quadLaneStride +
                             indexInTile * layerStride * componentsPerLayer + i % components * componentStride;
      offsets[axis].push_back({i * sourceStride, packed});
    }
    sourceStride *= layout.getShape()[axis];
    componentStride *= components;
    layerStride *= tile;
    quadLaneStride *= tiling.getQuadLanes(axis);
  }
  // Any order of axes copies the same elements, and long inner loops are faster.
  std::ranges::stable_sort(offsets, {}, [](const std::vector<Offsets>& axis) { return axis.size() > 8; });
  return offsets;
}

template <class Element, class Component, class Store>
void scatterElements(const Element* source, Component* packed, std::span<const std::vector<Offsets>> offsets,
                     Store store) {
  for (const Offsets offset : offsets.front()) {
    if (offsets.size() == 1) {
      store(packed[offset.packed], source[offset.source]);
    } else {
      scatterElements(source + offset.source, packed + offset.packed, offsets.subspan(1), store);
    }
  }
}

// scatterElements leaves the four texels of a quad contiguous. Every other one belongs in the second of two rows.
template <class Component>
void deinterleaveQuadRows(std::span<std::byte> packed, int64_t width) {
  using Texel = std::array<Component, 4>;
  std::vector<Texel> interleaved(2 * width);
  const std::span texels(reinterpret_cast<Texel*>(packed.data()), packed.size() / sizeof(Texel));
  for (auto rows = texels.begin(); rows != texels.end(); rows += 2 * width) {
    std::copy_n(rows, 2 * width, interleaved.begin());
    for (int64_t i = 0; i < 2 * width; ++i) rows[i % 2 * width + i / 2] = interleaved[i];
  }
}

// Fills `layerCount` layers from `firstLayer`, one bit field of their words at a time.
template <class Element>
void packBitFields(const Element* source, const Layout& layout, int firstLayer, int layerCount, uint32_t* words) {
  const int elementBits = layout.getTiling().elementBits;
  const int elementsPerWord = layout.getTiling().getElementsPerWord();
  const uint32_t mask = (1U << elementBits) - 1;
  for (int layer = firstLayer; layer < firstLayer + layerCount;
       ++layer, words += 4 * layout.getTexelsPerLayer().value()) {
    for (int field = 0; field < elementsPerWord; ++field) {
      scatterElements(
          source, words, computeOffsets(layout, layer * elementsPerWord + field),
          [mask, shift = field * elementBits](uint32_t& word, Element element) { word |= (element & mask) << shift; });
    }
  }
}

}  // namespace

bool isRowMajor(const Layout& layout) {
  const Tiling& tiling = layout.getTiling();
  return tiling.getLayerCount() == 1 && tiling.elementBits == 32 && tiling.rowGroupAxes == 0 &&
         tiling.quadLanes.empty() && std::ranges::is_sorted(tiling.axisOrder) &&
         (layout.getShape().size() == 1 || (tiling.components.back() == 4 && layout.getShape().back() % 4 == 0));
}

void packTexels(const Tensor& components, const Layout& layout, std::optional<int> layer,
                std::vector<std::byte>& packed) {
  const Tiling& tiling = layout.getTiling();
  packed.assign(layout.getTexelsPerLayer() * (layer ? 1 : tiling.getLayerCount()) * getTexelBytes(layout.getFormat()),
                std::byte{0});
  if (tiling.elementBits < 32) {
    const auto packAs = [&]<class Element>(Element) {
      packBitFields(reinterpret_cast<const Element*>(components.bytes().data()), layout, layer.value_or(0),
                    layer ? 1 : tiling.getLayerCount(), reinterpret_cast<uint32_t*>(packed.data()));
    };
    byteSize(components.type()) == 2 ? packAs(uint16_t{}) : packAs(uint8_t{});
    if (!tiling.quadLanes.empty()) deinterleaveQuadRows<uint32_t>(packed, layout.getWidth());
    return;
  }
  const auto copyAs = [&]<class Component>(Component) {
    scatterElements(reinterpret_cast<const Component*>(components.bytes().data()),
                    reinterpret_cast<Component*>(packed.data()), computeOffsets(layout, layer),
                    [](Component& component, Component element) { component = element; });
    if (!tiling.quadLanes.empty()) deinterleaveQuadRows<Component>(packed, layout.getWidth());
  };
  byteSize(components.type()) == 2 ? copyAs(uint16_t{}) : copyAs(uint32_t{});
}

}  // namespace texelrt::texture
