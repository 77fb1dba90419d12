#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <random>

#include "base/fail.h"
#include "base/file.h"

namespace texelrt {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failWrite(const std::string& path, int errorNumber) {
  failInvalid("cannot write '{}': {}", path, std::strerror(errorNumber));
}

/// Closes `descriptor`. Returns the first errno, or 0.
int writeAndClose(int descriptor, std::initializer_list<std::string_view> parts, bool synchronize) {
  int errorNumber = 0;
  for (std::string_view part : parts) {
    while (!part.empty() && errorNumber == 0) {
      const ssize_t count = write(descriptor, part.data(), part.size());
      if (count >= 0) {
        part.remove_prefix(count);
      } else if (errno != EINTR) {
        errorNumber = errno;
      }
    }
  }
  if (errorNumber == 0 && synchronize && fsync(descriptor) != 0) errorNumber = errno;
  if (close(descriptor) != 0 && errorNumber == 0) errorNumber = errno;
  return errorNumber;
}

void writeStream(const std::string& path, std::initializer_list<std::string_view> parts) {
  // A duplicate shares the descriptor's offset; opening /dev/stdout again would overwrite a redirected log.
  const std::optional<int> inherited = findFileDescriptor(path);
  if (inherited) std::fflush(nullptr);
  const int descriptor = inherited ? fcntl(*inherited, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (const int error = descriptor < 0 ? errno : writeAndClose(descriptor, parts, false)) failWrite(path, error);
}

/// Checks `directory` or, if it has yet to be created, its nearest existing ancestor. `path` is for the message.
void requireWritableAncestor(fs::path directory, const std::string& path) {
  std::error_code ignored;
  while (directory.has_relative_path() && !fs::exists(directory, ignored)) directory = directory.parent_path();
  if (access((directory / "").c_str(), W_OK | X_OK) != 0) {
    failInvalid("cannot write '{}': '{}': {}", path, directory.string(), std::strerror(errno));
  }
}

}  // namespace

std::optional<int> findFileDescriptor(const std::string& path) {
  std::error_code ignored;
  const fs::path descriptorDirectory = fs::canonical("/dev/fd", ignored);
  // The file behind an inherited descriptor may have a path that this user cannot resolve.
  const fs::path entry = followLinks(path, descriptorDirectory).back();
  if (entry.parent_path() != descriptorDirectory) return std::nullopt;
  const std::string name = entry.filename().string();
  int descriptor = 0;
  if (std::from_chars(name.data(), name.data() + name.size(), descriptor).ec != std::errc{}) return std::nullopt;
  return descriptor;
}

bool isStream(const std::string& path) {
  std::error_code ignored;
  return fs::is_character_file(path, ignored) || fs::is_fifo(path, ignored) || findFileDescriptor(path);
}

void requireWritable(const std::string& path) {
  if (isStream(path)) return;
  const fs::path target = resolvePath(path);
  std::error_code ignored;
  if (path.ends_with('/') || fs::is_directory(target, ignored)) failWrite(path, EISDIR);
  if (fs::is_other(target, ignored)) failInvalid("cannot write '{}': a block device or socket has that name", path);
  // A rename would replace a read-only file without this check.
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) failWrite(path, errno);
  requireWritableAncestor(target.parent_path(), path);
}

void requireWritableDirectory(const std::string& path) { requireWritableAncestor(resolvePath(path), path); }

AtomicFile::AtomicFile(std::string path, std::initializer_list<std::string_view> parts) : path_(std::move(path)) {
  if (isStream(path_)) {
    writeStream(path_, parts);
    return;
  }
  requireWritable(path_);
  target_ = resolvePath(path_);
  std::error_code reportedByOpen;
  fs::create_directories(target_.parent_path(), reportedByOpen);

  struct stat previous{};
  const bool replaces = stat(target_.c_str(), &previous) == 0;
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".texelrt-{:08x}{:08x}.tmp", random(), random());
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor < 0) failWrite(path_, errno);
  if (replaces) {
    // Best effort: only root may change the owner, and some file systems have no modes.
    std::ignore = fchown(descriptor, -1, previous.st_gid);
    std::ignore = fchown(descriptor, previous.st_uid, -1);
    fchmod(descriptor, previous.st_mode & 0777);
  }
  if (const int error = writeAndClose(descriptor, parts, replaces)) {
    discard();
    failWrite(path_, error);
  }
}

void AtomicFile::commit() {
  if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) failWrite(path_, errno);
  temporary_.clear();
}

void AtomicFile::discard() noexcept {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

}  // namespace texelrt
