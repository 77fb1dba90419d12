// File access. Every error message names the path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace texelrt {

/// A regular file, open for reading.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  uint64_t size() const { return size_; }
  int getDescriptor() const { return fileno(file_.get()); }
  void read(uint64_t offset, std::span<std::byte> destination) const;  ///< Fills `destination`, or throws.

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  uint64_t size_ = 0;
};

std::string readFileStart(const std::string& path, uint64_t maxBytes);
inline std::string readFile(const std::string& path) { return readFileStart(path, UINT64_MAX); }

/// Writes the concatenation of `parts` through an AtomicFile.
void writeFile(const std::string& path, std::initializer_list<std::string_view> parts);

/// `path`, then the target of each symbolic link in its chain. Each is absolute, with its directory resolved.
/// The chain ends early at an entry of `stopDirectory`.
std::vector<std::filesystem::path> followLinks(const std::filesystem::path& path,
                                               const std::filesystem::path& stopDirectory = {});

/// The absolute path without symbolic links. The file need not exist.
inline std::filesystem::path resolvePath(const std::filesystem::path& path) { return followLinks(path).back(); }

/// Whether `path` is `directory` or below it. Both must be resolved.
bool isWithinDirectory(const std::filesystem::path& path, const std::filesystem::path& directory);

inline std::string_view asText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace texelrt
