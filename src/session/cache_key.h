#pragma once

#include <span>
#include <string>
#include <type_traits>

namespace texelrt::session {

/// The values that identify a cache entry, serialized so that keys compare exactly.
class CacheKey {
 public:
  /// Each value must have no padding bytes.
  template <class... Values>
    requires(std::is_trivially_copyable_v<Values> && ...)
  void append(const Values&... values) {
    (bytes_.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }

  /// The length comes first, so that different splits of the same bytes differ.
  void appendBytes(std::span<const std::byte> bytes) {
    append(bytes.size());
    bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  bool operator==(const CacheKey&) const = default;
  size_t hash() const { return std::hash<std::string>()(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace texelrt::session
