#include "c_api/handles.h"

namespace texelrt::c_api {

Texture convertTexture(const texelrt_texture& texture) {
  return {.name = texture.name,
          .width = texture.width,
          .height = texture.height,
          .channels = texture.channels,
          .order = std::to_array(texture.order),
          .mean = std::to_array(texture.mean),
          .scale = std::to_array(texture.scale),
          .flipY = texture.flip_y,
          .channelsLast = texture.channels_last,
          .region = {texture.region.x, texture.region.y, texture.region.width, texture.region.height},
          .fit = convertEnum(texture.fit, ImageFit::Letterbox, "fit"),
          .shorterSide = texture.shorter_side,
          .tensorWidth = texture.tensor_width,
          .tensorHeight = texture.tensor_height,
          .padding = std::to_array(texture.padding),
          .filter = convertEnum(texture.filter, ResizeFilter::Cubic, "filter"),
          .antialias = texture.antialias,
          .chromaName = texture.chroma_name,
          .colorMatrix = convertEnum(texture.color_matrix, ColorMatrix::Bt2020, "color_matrix"),
          .fullRange = texture.full_range};
}

}  // namespace texelrt::c_api

texelrt_texture texelrt_make_texture(uint32_t name, int width, int height) {
  const texelrt::Texture defaults;
  texelrt_texture texture{.name = name,
                          .width = width,
                          .height = height,
                          .channels = defaults.channels,
                          .antialias = defaults.antialias,
                          .color_matrix = static_cast<int>(defaults.colorMatrix)};
  std::ranges::copy(defaults.order, texture.order);
  std::ranges::copy(defaults.scale, texture.scale);
  std::ranges::copy(defaults.padding, texture.padding);
  return texture;
}
