// An on-disk cache of linked program binaries.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace texelrt::gl {

struct ProgramBinary {
  uint32_t format = 0;
  std::string bytes;
};

/// Each program is one file with its full key and a checksum, created by an atomic rename. Processes therefore need no
/// lock, and any I/O error or corruption is a cache miss.
class ProgramCache {
 public:
  static constexpr int64_t kDefaultCapacityBytes = int64_t{256} << 20;

  /// `directory` has the meaning of DeviceOptions::cacheDir. `driverKey` must differ wherever binaries may differ.
  ProgramCache(const std::optional<std::string>& directory, std::string driverKey,
               int64_t capacityBytes = kDefaultCapacityBytes);

  bool isEnabled() const { return !directory_.empty(); }
  std::optional<ProgramBinary> load(const std::string& source) const;
  void store(const std::string& source, const ProgramBinary& binary);

 private:
  std::string buildKey(const std::string& source) const;
  std::string buildPath(const std::string& key) const;
  void evictToCapacity();

  std::string directory_;
  std::string driverKey_;
  int64_t capacityBytes_;
  std::optional<int64_t>
      totalBytes_;  ///< The size at the last directory scan, plus what this instance has stored since.
};

}  // namespace texelrt::gl
