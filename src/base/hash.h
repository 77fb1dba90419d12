// 64-bit hashes, valid within one process.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace texelrt {

using Hash = uint64_t;

constexpr Hash mixBits(Hash x) {
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  return x ^ (x >> 32);
}

/// Folds integers and enumerators into `seed`, in order.
template <class... Parts>
constexpr Hash combineHash(Hash seed, Parts... parts) {
  ((seed = mixBits(seed * 0x9e3779b97f4a7c15 + mixBits(static_cast<Hash>(parts) + 1))), ...);
  return seed;
}

inline Hash hashText(std::string_view text) { return std::hash<std::string_view>{}(text); }

inline Hash hashBytes(std::span<const std::byte> bytes) {
  return hashText({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

/// For keys with a member function `hash`.
struct MemberHash {
  size_t operator()(const auto& key) const { return key.hash(); }
};

}  // namespace texelrt
