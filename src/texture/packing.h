// Reordering a tensor's elements on the host into the texels of a layout.
#pragma once

#include "texture/layout.h"

namespace texelrt::texture {

/// Whether the layout's texels are the tensor's row-major elements, so that no packing is needed.
bool isRowMajor(const Layout& layout);

/// Fills `packed` with one layer, or with all layers if `layer` is absent. `components` has the layout's element count
/// and its stored type, or any type of 1 or 2 bytes if words hold several elements. Padding becomes zero.
void packTexels(const Tensor& components, const Layout& layout, std::optional<int> layer,
                std::vector<std::byte>& packed);

}  // namespace texelrt::texture
