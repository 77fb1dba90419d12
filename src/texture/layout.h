// The mapping from a tensor's elements to texels.
#pragma once

#include "ir/expr.h"
#include "ir/shape_program.h"
#include "target/capabilities.h"
#include "texture/storage.h"

namespace texelrt::texture {

/// Along each axis, index = ((threadTile × quadLanes + quadLane) × tile + indexInTile) × components + component.
///
/// The components of all axes make one texel. A thread tile is the texels that one invocation writes, each to a layer
/// of its own; with quad lanes, it is those of the four fragments of a 2×2 quad.
struct Tiling {
  std::vector<int> components;  ///< 4 on one axis is 1×4 packing; 2 on two is 2×2. All 1 is a buffer of scalars.
  std::vector<int> tile;
  std::vector<int> axisOrder;  ///< Thread tiles are numbered along these axes, the last fastest.
  /// So many leading axes of `axisOrder` number the row groups. A row group starts on a new row, so a loop over those
  /// axes only steps y, and one draw can cover one row group.
  int rowGroupAxes = 0;
  int rowGroupAlignment = 1;  ///< In rows.
  int64_t width = 64;         ///< Of the texture, unless the tensor would then be too tall.
  /// A texture of dynamic size narrows as far as this in runs where its row groups are small.
  int64_t minDynamicWidth = 4;
  bool hasFixedWidth = false;  ///< A texture of dynamic size neither narrows nor widens.
  /// Empty, or how the four lanes of a quad divide each axis. If all are 1, the four hold the same texels.
  std::vector<int> quadLanes{};
  int minLayerGroups = 1;  ///< More let a tensor of few layers share storage with the others.
  /// Below 32, the bits of several texels of a thread tile share one layer of words, from the lowest bit. Only for
  /// constants, and the texels must fill whole words.
  int elementBits = 32;

  /// One layer of 1×4 texels along `componentAxis`, in row-major order.
  static Tiling makeRowMajor(int componentAxis, size_t rank);
  int getLayerCount() const;
  int getElementsPerWord() const { return 32 / elementBits; }
  int getTileSide() const { return quadLanes.empty() ? 1 : 2; }  ///< Of a thread tile within one layer, in texels.
  int getQuadLanes(size_t axis) const { return quadLanes.empty() ? 1 : quadLanes[axis]; }
  /// The elements that a thread tile covers along `axis`.
  int getTileExtent(size_t axis) const { return components[axis] * tile[axis] * getQuadLanes(axis); }
  /// The consecutive texels along `axis` that one quad lane has. Packed weights follow split-K, whose lanes alternate
  /// every four elements, and their tile then holds several such runs.
  int getLaneRun(size_t axis) const {
    return elementBits < 32 && getQuadLanes(axis) > 1 && tile[axis] % 4 == 0 ? 4 : tile[axis];
  }
  int getComponentAxis() const;  ///< The last axis with more than one component.

  bool operator==(const Tiling&) const = default;
};

/// An index along one axis, decomposed as Tiling describes.
struct TiledIndex {
  ir::Expr threadTile;
  ir::Expr quadLane;
  ir::Expr indexInTile;
  ir::Expr component;
};

/// A Layout as plain data.
struct LayoutDescription {
  ir::Extents shape;
  Tiling tiling;
  StorageKind kind = StorageKind::TextureArray;
  TexelFormat format = TexelFormat::Float32;
  ir::Extent width;
  ir::Extent rowGroupPitch;
  int64_t layerGroupRows = 0;
  int64_t partTexels = 0;

  bool operator==(const LayoutDescription&) const = default;
};

/// A StorageSpec whose extents may be dynamic.
struct StorageDims {
  ir::Dim width = 1;
  ir::Dim height = 1;
  ir::Dim layers = 1;
};

class Layout {
 public:
  Layout() = default;
  /// Fits `tiling` to the device. A texture first widens, then continues in further layer groups; a buffer is split
  /// into parts.
  Layout(ir::Dims shape, Tiling tiling, StorageKind kind, TexelFormat format,
         const target::DeviceCapabilities& capabilities);
  explicit Layout(const LayoutDescription& description, const ir::ExtentValues& extents = {});

  LayoutDescription describe(ir::ShapeProgramBuilder& extents) const;
  bool operator==(const Layout& other) const;
  Hash hash() const { return combineHash(hashDims(shape_), kind_, format_, tiling_.width, tiling_.getLayerCount()); }

  const ir::Dims& getShape() const { return shape_; }
  const Tiling& getTiling() const { return tiling_; }
  StorageKind getKind() const { return kind_; }
  TexelFormat getFormat() const { return format_; }
  int getComponentCount() const;
  /// Without padding.
  ir::Dim getElementBytes() const {
    return product(shape_) * getTexelBytes(format_) / 4 / tiling_.getElementsPerWord();
  }

  const ir::Dims& getTileCounts() const { return tileCounts_; }  ///< For each axis.
  ir::Dim getRowGroupCount() const { return rowGroupCount_; }
  ir::Dim getTilesPerRowGroup() const { return tilesPerRowGroup_; }
  ir::Dim getRowGroupPitch() const { return rowGroupPitch_; }  ///< In thread tiles, padding included.
  const ir::Dim& getTilesPerRow() const { return tilesPerRow_; }
  ir::Dim getWidth() const { return tilesPerRow_ * tiling_.getTileSide(); }  ///< Of a texture, in texels.
  ir::Dim getTexelsPerLayer() const {
    return rowGroupCount_ * rowGroupPitch_ * (tiling_.getTileSide() * tiling_.getTileSide());
  }
  ir::Dim getRowCount() const { return rowGroupCount_ * getTileRowsPerRowGroup() * tiling_.getTileSide(); }
  ir::Dim getTileRowsPerRowGroup() const { return rowGroupPitch_ / tilesPerRow_; }
  int64_t getLayerGroupRows() const { return layerGroupRows_; }  ///< Zero if one layer group holds every row.
  int64_t getPartTexels() const { return partTexels_; }          ///< Zero if one buffer holds every texel.
  std::vector<StorageDims> getStorageDims() const;               ///< One for each part.
  size_t getPartCount() const;
  std::vector<StorageSpec> getStorageSpecs() const;  ///< The same for a static layout.

  TiledIndex splitIndex(size_t axis, const ir::Expr& index) const;
  ir::Expr getComponent(std::span<const TiledIndex> index) const;
  ir::Expr getBitOffset(std::span<const TiledIndex> index) const;  ///< Within the component.
  /// The arguments of a Fetch. A uniform block's address is relative to its row group.
  std::vector<ir::Expr> getAddress(std::span<const TiledIndex> index) const;
  ir::Expr getBufferAddress(const ir::Index& threadTile, const ir::Expr& layer) const;
  /// The inverse of the numbering of thread tiles: the tile's coordinate along each axis.
  ir::Index unflattenTile(const ir::Expr& rowGroup, const ir::Expr& tileInRowGroup) const;
  ir::Index getElementIndex(const ir::Index& threadTile, const ir::Expr& quadLane, const ir::Expr& layer,
                            int component) const;

 private:
  void countTiles();
  void measureRowGroups(const ir::Dim& pitchAlignment);
  void fitTexture(const target::DeviceCapabilities& capabilities);
  void chooseStaticWidth(int64_t maxSide);
  void chooseDynamicWidth(int64_t maxSide);
  void padRowGroupsToRows();
  ir::Expr flattenTile(const ir::Index& threadTile, size_t firstAxis, size_t endAxis) const;

  ir::Dims shape_;
  Tiling tiling_;
  StorageKind kind_ = StorageKind::TextureArray;
  TexelFormat format_ = TexelFormat::Float32;
  ir::Dims tileCounts_;
  ir::Dim rowGroupCount_;
  ir::Dim tilesPerRowGroup_;
  ir::Dim rowGroupPitch_;
  ir::Dim tilesPerRow_ = 1;
  ir::Dim tilesPerRowLog2_;  ///< If tilesPerRow_ is a dynamic power of two.
  int64_t layerGroupRows_ = 0;
  int64_t partTexels_ = 0;
};

/// The type of a component that holds elements of `type`: Float32, Int32 or UInt32.
DataType getComponentType(DataType type);

/// The storage of working tensors: buffers for compute shaders, array textures for fragment shaders.
StorageKind getWorkingStorageKind(const target::DeviceCapabilities& capabilities);

/// The format for elements of `type`. A texture that is only read needs no renderable format.
TexelFormat chooseFormat(DataType type, bool isHalf, bool isWritten, const target::DeviceCapabilities& capabilities);

}  // namespace texelrt::texture
