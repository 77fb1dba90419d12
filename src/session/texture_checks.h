// The caller's textures: checked, and reduced to what a plan depends on.
#pragma once

#include "backends/device.h"
#include "compiler/texture_spec.h"
#include "session/cache_key.h"

namespace texelrt::session {

// Each throws unless `device` can bind `texture` in that role.
compiler::TextureSpec describeInputTexture(const Texture& texture, const ValueInfo& declared, device::Device& device);
compiler::TextureSpec describeOutputTexture(const Texture& texture, device::Device& device);

void appendToKey(CacheKey& key, const compiler::TextureSpec& spec);

}  // namespace texelrt::session
