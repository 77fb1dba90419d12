#include "compiler/layout/boundary_layout.h"

#include "compiler/layout/tile_arrangement.h"

namespace texelrt::compiler {
namespace {

texture::Layout makeFlatLayout(ir::Dim size, DataType type, bool isWritten, int64_t width, int minLayerGroups,
                               const target::DeviceCapabilities& capabilities) {
  texture::Tiling tiling = texture::Tiling::makeRowMajor(0, 1);
  tiling.width = tiling.minDynamicWidth = width;
  tiling.minLayerGroups = minLayerGroups;
  return {{size},
          tiling,
          texture::getWorkingStorageKind(capabilities),
          texture::chooseFormat(type, false, isWritten, capabilities),
          capabilities};
}

}  // namespace

texture::Layout makeDeviceTensorLayout(ir::Dim size, DataType type, const Target& target) {
  // Sessions with different profiles exchange these tensors, so their width cannot come from a profile.
  constexpr int64_t kWidth = 128;
  return makeFlatLayout(size, type, true, kWidth, 1, target.capabilities);
}

texture::Layout makeTransferLayout(ir::Dim size, DataType type, bool isWritten, const Target& target) {
  const int layerCount = target.rules.tiling.commonLayerCount;
  const target::TextureRules& rules = target.rules.textures;
  const bool isLarge = !size.isDynamic() && size >= (isWritten ? rules.minLayeredDownload : rules.minLayeredUpload);
  const int64_t width =
      chooseTextureWidth(size.getSizeHint() / (kComponentsPerTexel * layerCount), size.isDynamic(), target);
  return makeFlatLayout(size, type, isWritten, width,
                        isLarge ? std::min(target.capabilities.maxTargets, layerCount) : 1, target.capabilities);
}

texture::Layout makeCallerTextureLayout(const ir::Dim& height, const ir::Dim& width, const Target& target) {
  texture::Tiling tiling = texture::Tiling::makeRowMajor(2, 3);
  tiling.rowGroupAxes = 1;
  return {{height, width, 4},
          tiling,
          texture::StorageKind::CallerTexture,
          texture::TexelFormat::Float32,
          target.capabilities};
}

}  // namespace texelrt::compiler
