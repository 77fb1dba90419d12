#include "base/file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/atomic_file.h"
#include "base/fail.h"

namespace texelrt {

InputFile::InputFile(const std::string& path) : path_(path), file_(nullptr, std::fclose) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error) failInvalid("cannot read '{}': {}", path, error.message());
  file_.reset(std::fopen(path.c_str(), "rb"));
  if (!file_) failInvalid("cannot read '{}': {}", path, std::strerror(errno));
}

void InputFile::read(uint64_t offset, std::span<std::byte> destination) const {
  if (destination.empty()) return;
  if (offset > size_ || fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) != 0 ||
      std::fread(destination.data(), 1, destination.size(), file_.get()) != destination.size()) {
    failInvalid("'{}' has {} bytes, too few to read {} at offset {}", path_, size_, destination.size(), offset);
  }
}

std::string readFileStart(const std::string& path, uint64_t maxBytes) {
  const InputFile file(path);
  std::string contents(std::min(file.size(), maxBytes), '\0');
  file.read(0, std::as_writable_bytes(std::span(contents)));
  return contents;
}

void writeFile(const std::string& path, std::initializer_list<std::string_view> parts) {
  AtomicFile(path, parts).commit();
}

std::vector<std::filesystem::path> followLinks(const std::filesystem::path& path,
                                               const std::filesystem::path& stopDirectory) {
  namespace fs = std::filesystem;
  constexpr size_t kMaxLinks = 40;  // Linux's limit. The link after that one fails to open with ELOOP.
  std::vector<fs::path> links;
  std::error_code error;
  fs::path next = fs::absolute(path, error);
  while (!error) {
    if (!next.has_filename()) next = next.parent_path();
    next = (fs::weakly_canonical(next.parent_path(), error) / next.filename()).lexically_normal();
    if (error) break;
    links.push_back(next.has_filename() ? next : next.parent_path());
    if (links.back().parent_path() == stopDirectory) return links;
    std::error_code missing;
    if (!fs::is_symlink(links.back(), missing) || links.size() > kMaxLinks) return links;
    next = links.back().parent_path() / fs::read_symlink(links.back(), error);
  }
  failInvalid("cannot resolve path '{}': {}", path.string(), error.message());
}

bool isWithinDirectory(const std::filesystem::path& path, const std::filesystem::path& directory) {
  return std::ranges::mismatch(directory, path).in1 == directory.end();
}

}  // namespace texelrt
