// Writing a file so that a failure leaves its previous contents intact.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace texelrt {

/// The descriptor that `path` names through /dev/fd, such as 1 for /dev/stdout.
std::optional<int> findFileDescriptor(const std::string& path);

/// True for a pipe, a device or an open descriptor. These are written in place, since a rename cannot replace them.
bool isStream(const std::string& path);

/// Throws unless `path` can be created or replaced. Changes nothing.
void requireWritable(const std::string& path);
void requireWritableDirectory(const std::string& path);  ///< The same for a directory that files will be created in.

/// New contents for `path`, held in a temporary file beside it until commit(). A symbolic link is written through, and
/// a replaced file's permissions are kept.
class AtomicFile {
 public:
  /// Writes the concatenation of `parts`, creating missing parent directories.
  AtomicFile(std::string path, std::initializer_list<std::string_view> parts);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() { discard(); }

  void commit();

 private:
  void discard() noexcept;

  std::string path_;
  std::filesystem::path target_;     ///< `path_` with its links resolved.
  std::filesystem::path temporary_;  ///< Empty for a stream, and after commit().
};

}  // namespace texelrt
