// Replacing one set of generated files with another, in a directory that may also hold the user's files.
#pragma once

#include <deque>
#include <functional>
#include <set>

#include "base/atomic_file.h"
#include "io/output_checks.h"

namespace texelrt::io {

/// The files that one command generates.
struct OutputFileSet {
  Paths subdirectories{""};  ///< The directories that hold them, relative to the output directory.
  std::string namePattern;   ///< A regular expression for their paths, relative to the output directory.
  /// Tells a file that texelrt wrote, and nobody has changed since, from a user's file with a matching name.
  std::function<bool(const std::string& path)> isGenerated;
  /// If set, an output may also replace a user's file that is in this format.
  std::optional<FileFormat> replaceableFormat{};
};

class OutputDirectory {
 public:
  /// Throws if `path` cannot be a directory, or if it or a file of `fileSet` in it is one of `inputPaths`.
  OutputDirectory(std::string path, OutputFileSet fileSet, const Paths& inputPaths);

  /// Whether `path` is the directory itself, or has a name that the file set could use.
  bool overlaps(const std::string& path) const;

  std::string getPath(const std::string& name) const { return (directory_ / name).string(); }
  void checkReplaceable(const std::string& name) const;  ///< Throws if writing `name` would destroy a user's file.

  /// Checks `name` and writes its contents to a temporary file.
  void stageFile(const std::string& name, std::initializer_list<std::string_view> parts);

  /// Renames the staged files into place and deletes the other generated files of the set. Returns the paths that
  /// match the set's pattern but are the user's, and were therefore kept.
  Paths commit();

 private:
  Paths listMatchingNames() const;

  std::filesystem::path directory_;
  OutputFileSet fileSet_;
  std::deque<AtomicFile> stagedFiles_;
  std::set<std::filesystem::path> stagedTargets_;
};

/// The last line of a generated file: a checksum of its base name and of the `contents` before that line. A copy under
/// another name or an edited file fails the checksum, so it counts as the user's.
std::string makeChecksumLine(const std::string& name, std::string_view contents);
bool hasValidChecksumLine(const std::string& path);

/// Stages GLSL or WGSL, followed by its checksum line as a comment.
void stageShaderFile(OutputDirectory& directory, const std::string& name, const std::string& source);

}  // namespace texelrt::io
