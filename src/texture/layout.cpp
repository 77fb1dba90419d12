#include "texture/layout.h"

#include <bit>
#include <numeric>

#include "base/fail.h"
#include "base/rounding.h"
#include "ir/index_math.h"

namespace texelrt::texture {

using ir::Dim;
using ir::Expr;
using target::DeviceCapabilities;

namespace {

int multiplyAll(const std::vector<int>& factors) { return std::ranges::fold_left(factors, 1, std::multiplies()); }

/// The row-major position of one field of `index` within `extents`.
Expr flattenField(std::span<const TiledIndex> index, Expr TiledIndex::* field, const std::vector<int>& extents) {
  ir::LinearSum sum;
  int64_t stride = multiplyAll(extents);
  for (size_t axis = 0; axis < index.size(); ++axis) {
    stride /= extents[axis];
    sum.add(index[axis].*field, stride);
  }
  return sum.build();
}

}  // namespace

Tiling Tiling::makeRowMajor(int componentAxis, size_t rank) {
  Tiling tiling{.components = std::vector(rank, 1), .tile = std::vector(rank, 1), .axisOrder = std::vector(rank, 0)};
  tiling.components[componentAxis] = 4;
  std::ranges::iota(tiling.axisOrder, 0);
  return tiling;
}

int Tiling::getLayerCount() const { return multiplyAll(tile) / getElementsPerWord(); }

int Tiling::getComponentAxis() const {
  int axis = static_cast<int>(components.size()) - 1;
  while (axis > 0 && components[axis] == 1) --axis;
  return axis;
}

Layout::Layout(ir::Dims shape, Tiling tiling, StorageKind kind, TexelFormat format,
               const DeviceCapabilities& capabilities)
    : shape_(std::move(shape)), tiling_(std::move(tiling)), kind_(kind), format_(format) {
  countTiles();
  if (kind_ == StorageKind::Buffer) {
    tiling_.rowGroupAxes = 0;
    measureRowGroups(1);
    const int64_t maxTexels =
        std::bit_floor<uint64_t>(capabilities.maxBufferBytes / getTexelBytes(format_)) * 4 / getComponentCount();
    if (getTexelsPerLayer() * tiling_.getLayerCount() > maxTexels) partTexels_ = maxTexels;
  } else if (kind_ == StorageKind::UniformBlock) {
    const int64_t alignment = capabilities.uniformOffsetAlignment;
    measureRowGroups(alignment / std::gcd(alignment, tiling_.getLayerCount() * getTexelBytes(format_)));
  } else if (kind_ == StorageKind::CallerTexture) {
    measureRowGroups(1);
    tilesPerRow_ = tilesPerRowGroup_;
  } else {
    fitTexture(capabilities);
  }
}

Layout::Layout(const LayoutDescription& description, const ir::ExtentValues& extents)
    : shape_(ir::toDims(extents[description.shape])),
      tiling_(description.tiling),
      kind_(description.kind),
      format_(description.format),
      layerGroupRows_(description.layerGroupRows),
      partTexels_(description.partTexels) {
  countTiles();
  measureRowGroups(1);
  rowGroupPitch_ = extents[description.rowGroupPitch];
  tilesPerRow_ = extents[description.width] / tiling_.getTileSide();
}

LayoutDescription Layout::describe(ir::ShapeProgramBuilder& extents) const {
  return {extents.addExtents(shape_),        tiling_,         kind_,      format_, extents.addExtent(getWidth()),
          extents.addExtent(rowGroupPitch_), layerGroupRows_, partTexels_};
}

bool Layout::operator==(const Layout& other) const {
  return areIdentical(shape_, other.shape_) && tiling_ == other.tiling_ && kind_ == other.kind_ &&
         format_ == other.format_ && areIdentical(rowGroupPitch_, other.rowGroupPitch_) &&
         layerGroupRows_ == other.layerGroupRows_ && partTexels_ == other.partTexels_;
}

void Layout::countTiles() {
  for (size_t axis = 0; axis < shape_.size(); ++axis)
    tileCounts_.push_back(ceilDiv(shape_[axis], tiling_.getTileExtent(axis)));
}

void Layout::measureRowGroups(const Dim& pitchAlignment) {
  rowGroupCount_ = tilesPerRowGroup_ = 1;
  for (int i = 0; i < std::ssize(shape_); ++i) {
    Dim& count = i < tiling_.rowGroupAxes ? rowGroupCount_ : tilesPerRowGroup_;
    count = count * tileCounts_[tiling_.axisOrder[i]];
  }
  rowGroupPitch_ = roundUp(tilesPerRowGroup_, pitchAlignment);
}

void Layout::padRowGroupsToRows() {
  measureRowGroups(tilesPerRow_ * (tiling_.rowGroupAxes > 0 ? tiling_.rowGroupAlignment : 1));
}

void Layout::chooseStaticWidth(int64_t maxSide) {
  tilesPerRow_ = tiling_.width / tiling_.getTileSide();
  if (tilesPerRow_ > tilesPerRowGroup_ + 1) tilesPerRow_ = tilesPerRowGroup_;
  for (;; tilesPerRow_ = tilesPerRow_ * 2) {
    padRowGroupsToRows();
    if (getRowCount() <= maxSide * tiling_.minLayerGroups) break;
    if (getWidth() * 2 > maxSide || tilesPerRowGroup_ <= tilesPerRow_ * tiling_.rowGroupAlignment) break;
  }
  tiling_.width = getWidth();
}

// The width is a power of two that each run computes, so that one program serves sizes from a few texels to the
// largest texture. It narrows to keep the padding of a row group small, and widens to keep the rows within `maxSide`.
void Layout::chooseDynamicWidth(int64_t maxSide) {
  constexpr int kMinRowsPerRowGroup = 8;
  if (tiling_.hasFixedWidth) {
    tilesPerRow_ = tiling_.width / tiling_.getTileSide();
    return padRowGroupsToRows();
  }
  if (rowGroupCount_.variesBetweenRuns()) tiling_.rowGroupAxes = 0;
  measureRowGroups(1);
  const int side = tiling_.getTileSide();
  const int alignment = tiling_.rowGroupAxes > 0 ? tiling_.rowGroupAlignment : 1;
  const auto getLog2 = [&](int64_t width) { return ir::ceilLog2(std::max<int64_t>(width / side, 1)); };
  const Dim narrowed = ir::ceilLog2(tilesPerRowGroup_ / (2 * kMinRowsPerRowGroup));
  const Dim log2 = tiling_.minDynamicWidth >= tiling_.width
                       ? getLog2(tiling_.width)
                       : minDim(getLog2(tiling_.width), maxDim(narrowed, getLog2(tiling_.minDynamicWidth)));
  const int64_t maxRows = std::max<int64_t>(maxSide / side / rowGroupCount_ / alignment, 1) * alignment;
  tilesPerRowLog2_ = minDim(maxDim(log2, ir::ceilLog2(ceilDiv(tilesPerRowGroup_, maxRows))),
                            getLog2(std::bit_floor<uint64_t>(maxSide)));
  tilesPerRow_ = Dim::apply(ir::Op::ShiftLeft, DataType::Int64, DataType::Int64, {1, tilesPerRowLog2_});
  padRowGroupsToRows();
}

void Layout::fitTexture(const DeviceCapabilities& capabilities) {
  const int64_t maxSide = capabilities.maxTextureSide;
  const int tileSide = tiling_.getTileSide();
  if (tiling_.width > maxSide) tiling_.width = std::bit_floor<uint64_t>(maxSide);
  measureRowGroups(1);
  const bool isDynamic = getTexelsPerLayer().isDynamic();
  isDynamic ? chooseDynamicWidth(maxSide) : chooseStaticWidth(maxSide);
  const Dim layerGroups = maxDim(ceilDiv(getRowCount(), maxSide), tiling_.minLayerGroups);
  // A number of row groups that varies is that of a loop's iterations, which often need several layer groups.
  if (!rowGroupCount_.variesBetweenRuns() && layerGroups == 1) return;
  if (layerGroups * tiling_.getLayerCount() > capabilities.maxLayers) {
    failUnsupported("a tensor of shape {} does not fit a texture of {} layers with sides of {} texels",
                    toString(shape_), capabilities.maxLayers, maxSide);
  }
  // A flat tensor may be passed to another plan, which must compute the same addresses whether its size is static or
  // dynamic there.
  const bool mayLeavePlan = shape_.size() == 1 && tiling_.minLayerGroups == 1;
  layerGroupRows_ = isDynamic || mayLeavePlan ? maxSide : divideUp(getRowCount(), layerGroups * tileSide) * tileSide;
}

int Layout::getComponentCount() const { return multiplyAll(tiling_.components); }

size_t Layout::getPartCount() const {
  return partTexels_ > 0 ? ceilDiv(getTexelsPerLayer() * tiling_.getLayerCount(), partTexels_).value() : 1;
}

std::vector<StorageDims> Layout::getStorageDims() const {
  if (kind_ == StorageKind::TextureArray || kind_ == StorageKind::CallerTexture) {
    if (layerGroupRows_ == 0) return {{getWidth(), getRowCount(), tiling_.getLayerCount()}};
    return {{getWidth(), minDim(getRowCount(), layerGroupRows_),
             ceilDiv(getRowCount(), layerGroupRows_) * tiling_.getLayerCount()}};
  }
  std::vector<StorageDims> parts(getPartCount(), {ir::ceilDiv(partTexels_ * getComponentCount(), 4)});
  const Dim lastTexels = getTexelsPerLayer() * tiling_.getLayerCount() - partTexels_ * (std::ssize(parts) - 1);
  parts.back().width = ceilDiv(lastTexels * getComponentCount(), 4);
  return parts;
}

std::vector<StorageSpec> Layout::getStorageSpecs() const {
  std::vector<StorageSpec> specs;
  for (const StorageDims& part : getStorageDims())
    specs.push_back({kind_, format_, part.width, part.height, part.layers});
  return specs;
}

TiledIndex Layout::splitIndex(size_t axis, const Expr& index) const {
  const Expr texel = ir::divideIndex(index, tiling_.components[axis]);
  const int runLength = tiling_.getLaneRun(axis);
  const int runsPerTile = tiling_.tile[axis] / runLength;
  const int quadLanes = tiling_.getQuadLanes(axis);
  const Expr run = ir::divideIndex(texel, runLength);
  const Expr runInLane = ir::divideIndex(run, quadLanes);
  Expr indexInTile = ir::computeIndexRemainder(texel, runLength);
  if (runsPerTile > 1) indexInTile = runInLane % runsPerTile * runLength + indexInTile;
  return {tileCounts_[axis].is(1) ? Expr(0) : ir::divideIndex(runInLane, runsPerTile),
          ir::computeIndexRemainder(run, quadLanes), indexInTile,
          ir::computeIndexRemainder(index, tiling_.components[axis])};
}

Expr Layout::getComponent(std::span<const TiledIndex> index) const {
  return flattenField(index, &TiledIndex::component, tiling_.components);
}

Expr Layout::getBitOffset(std::span<const TiledIndex> index) const {
  return flattenField(index, &TiledIndex::indexInTile, tiling_.tile) % tiling_.getElementsPerWord() *
         tiling_.elementBits;
}

Expr Layout::flattenTile(const ir::Index& threadTile, size_t firstAxis, size_t endAxis) const {
  Expr position = 0;
  for (size_t i = firstAxis; i < endAxis; ++i) {
    const int axis = tiling_.axisOrder[i];
    if (!tileCounts_[axis].is(1)) position = position * tileCounts_[axis] + threadTile[axis];
  }
  return position;
}

std::vector<Expr> Layout::getAddress(std::span<const TiledIndex> index) const {
  const Expr layer = flattenField(index, &TiledIndex::indexInTile, tiling_.tile) / tiling_.getElementsPerWord();
  ir::Index threadTile;
  threadTile.reserve(index.size());
  for (const TiledIndex& axis : index) threadTile.push_back(axis.threadTile);
  if (kind_ == StorageKind::Buffer) return {getBufferAddress(threadTile, layer)};
  const Expr tile = flattenTile(threadTile, tiling_.rowGroupAxes, shape_.size());
  if (kind_ == StorageKind::UniformBlock) return {tile * tiling_.getLayerCount() + layer};

  Expr x = tile;
  Expr y = flattenTile(threadTile, 0, tiling_.rowGroupAxes) * getTileRowsPerRowGroup();
  if (tilesPerRowLog2_.isDynamic()) {
    x = tile & Expr(tilesPerRow_ - 1);
    y = y + (tile >> tilesPerRowLog2_);
  } else if (kind_ != StorageKind::CallerTexture &&
             (tilesPerRowGroup_.isDynamic() || tilesPerRowGroup_ > tilesPerRow_)) {
    x = tile % tilesPerRow_;
    y = y + tile / tilesPerRow_;
  }
  if (!tiling_.quadLanes.empty()) {
    const Expr quadLane = flattenField(index, &TiledIndex::quadLane, tiling_.quadLanes);
    x = x * 2 + quadLane / 2;
    y = y * 2 + quadLane % 2;
  }
  if (kind_ == StorageKind::CallerTexture) return {x, y};
  if (layerGroupRows_ == 0) return {x, y, layer};
  return {x, y % layerGroupRows_, y / layerGroupRows_ * tiling_.getLayerCount() + layer};
}

Expr Layout::getBufferAddress(const ir::Index& threadTile, const Expr& layer) const {
  return layer * getTexelsPerLayer() + flattenTile(threadTile, 0, shape_.size());
}

ir::Index Layout::unflattenTile(const Expr& rowGroup, const Expr& tileInRowGroup) const {
  ir::Dims counts;
  for (const int axis : tiling_.axisOrder) counts.push_back(tileCounts_[axis]);
  ir::Index ordered = unflatten(rowGroup, std::span(counts).first(tiling_.rowGroupAxes));
  std::ranges::copy(unflatten(tileInRowGroup, std::span(counts).subspan(tiling_.rowGroupAxes)),
                    std::back_inserter(ordered));
  ir::Index threadTile(shape_.size());
  for (size_t i = 0; i < ordered.size(); ++i) threadTile[tiling_.axisOrder[i]] = ordered[i];
  return threadTile;
}

ir::Index Layout::getElementIndex(const ir::Index& threadTile, const Expr& quadLane, const Expr& layer,
                                  int component) const {
  ir::Index index(shape_.size());
  Expr remainingLayer = layer;
  Expr remainingQuadLane = quadLane;
  for (size_t axis = shape_.size(); axis-- > 0;) {
    const int components = tiling_.components[axis];
    const Expr indexInTile = ir::computeIndexRemainder(remainingLayer, tiling_.tile[axis]);
    ir::LinearSum sum{.offset = component % components};
    sum.add(threadTile[axis], tiling_.getTileExtent(axis));
    if (const int quadLanes = tiling_.getQuadLanes(axis); quadLanes > 1) {
      sum.add(ir::computeIndexRemainder(remainingQuadLane, quadLanes), int64_t{components} * tiling_.tile[axis]);
      remainingQuadLane = ir::divideIndex(remainingQuadLane, quadLanes);
    }
    index[axis] = sum.add(indexInTile, components).build();
    // A component that is known to be padding repeats the last element, so that it needs no fetch of its own.
    if (index[axis].op() == ir::Op::Literal && !shape_[axis].isDynamic())
      index[axis] = minimum(index[axis], shape_[axis] - 1);
    remainingLayer = ir::divideIndex(remainingLayer, tiling_.tile[axis]);
    component /= components;
  }
  return index;
}

DataType getComponentType(DataType type) {
  return isFloat(type) ? DataType::Float32 : type == DataType::UInt32 ? type : DataType::Int32;
}

StorageKind getWorkingStorageKind(const DeviceCapabilities& capabilities) {
  return capabilities.stage == target::ShaderStage::Compute ? StorageKind::Buffer : StorageKind::TextureArray;
}

TexelFormat chooseFormat(DataType type, bool isHalf, bool isWritten, const DeviceCapabilities& capabilities) {
  if (!isFloat(type)) return TexelFormat::Bits32;
  if (getWorkingStorageKind(capabilities) == StorageKind::Buffer)
    return isHalf ? TexelFormat::Bits16 : TexelFormat::Float32;
  if (isHalf) return !isWritten || capabilities.rendersFloat16 ? TexelFormat::Float16 : TexelFormat::Bits16;
  return !isWritten || capabilities.rendersFloat32 ? TexelFormat::Float32 : TexelFormat::Bits32;
}

}  // namespace texelrt::texture
