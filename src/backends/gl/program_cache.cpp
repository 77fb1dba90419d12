#include "backends/gl/program_cache.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <tuple>
#include <vector>

#include "base/cache_directory.h"
#include "base/hash.h"

namespace texelrt::gl {
namespace {

namespace fs = std::filesystem;

// The directory may hold the user's own files, so only files with this prefix are evicted.
constexpr std::string_view kFilePrefix = "texelrt-program-";

/// File format: this header, the key, then the binary.
struct Header {
  uint64_t checksum = 0;
  uint32_t format = 0;
  uint32_t keyBytes = 0;
};

uint64_t computeChecksum(const ProgramBinary& binary) { return combineHash(hashText(binary.bytes), binary.format); }

}  // namespace

ProgramCache::ProgramCache(const std::optional<std::string>& directory, std::string driverKey, int64_t capacityBytes)
    : directory_(resolveCacheDirectory(directory)), driverKey_(std::move(driverKey)), capacityBytes_(capacityBytes) {}

std::string ProgramCache::buildKey(const std::string& source) const { return driverKey_ + '\n' + source; }

std::string ProgramCache::buildPath(const std::string& key) const {
  return fmt::format("{}/{}{:016x}", directory_, kFilePrefix, hashText(key));
}

std::optional<ProgramBinary> ProgramCache::load(const std::string& source) const {
  if (!isEnabled()) return std::nullopt;
  const std::string key = buildKey(source);
  const std::string path = buildPath(key);
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size <= sizeof(Header) + key.size() || size > capacityBytes_) return std::nullopt;

  std::string contents(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents))) return std::nullopt;
  Header header;
  std::memcpy(&header, contents.data(), sizeof header);
  if (header.keyBytes != key.size() || contents.compare(sizeof header, key.size(), key) != 0) return std::nullopt;
  ProgramBinary binary{header.format, contents.substr(sizeof header + key.size())};
  if (computeChecksum(binary) != header.checksum) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return binary;
}

void ProgramCache::store(const std::string& source, const ProgramBinary& binary) {
  if (!isEnabled()) return;
  const std::string key = buildKey(source);
  const Header header{computeChecksum(binary), binary.format, static_cast<uint32_t>(key.size())};
  const std::string contents = std::string(reinterpret_cast<const char*>(&header), sizeof header) + key + binary.bytes;

  std::error_code error;
  if (!totalBytes_) fs::create_directories(directory_, error);
  const std::string path = buildPath(key);
  std::string temporary = path + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const bool isWritten = write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (close(file) != 0 || !isWritten || std::rename(temporary.c_str(), path.c_str()) != 0) {
    fs::remove(temporary, error);
    return;
  }
  if (totalBytes_) *totalBytes_ += std::ssize(contents);
  if (!totalBytes_ || *totalBytes_ > capacityBytes_) evictToCapacity();
}

void ProgramCache::evictToCapacity() {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> files;
  int64_t size = 0;
  std::error_code error;
  for (fs::directory_iterator entry(directory_, error); entry != fs::directory_iterator(); entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(kFilePrefix)) continue;
    const auto bytes = static_cast<int64_t>(entry->file_size(error));
    if (error) continue;
    files.emplace_back(entry->last_write_time(error), bytes, entry->path());
    size += bytes;
  }
  if (size > capacityBytes_) {
    // Evicts in LRU order down to 3/4 of the capacity, so that the next stores need no directory scan.
    std::ranges::sort(files);
    for (const auto& [time, bytes, path] : files) {
      if (size <= capacityBytes_ / 4 * 3) break;
      fs::remove(path, error);
      size -= bytes;
    }
  }
  totalBytes_ = size;
}

}  // namespace texelrt::gl
