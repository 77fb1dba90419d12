#include "io/output_checks.h"

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/file.h"

namespace texelrt::io {

bool isSameFile(const std::string& first, const std::string& second) {
  const auto getTarget = [](const std::string& path) {
    return isStream(path) ? std::filesystem::path(path) : resolvePath(path);
  };
  const std::filesystem::path firstTarget = getTarget(first);
  const std::filesystem::path secondTarget = getTarget(second);
  std::error_code ignored;
  return firstTarget == secondTarget || std::filesystem::equivalent(firstTarget, secondTarget, ignored);
}

void requireNotInput(const std::string& path, const Paths& inputPaths) {
  for (const std::string& input : inputPaths) {
    if (isSameFile(path, input)) failInvalid("output '{}' is also the input '{}'; choose another path", path, input);
  }
}

void checkOutputFile(const std::string& path, FileFormat format, const Paths& inputPaths) {
  requireNotInput(path, inputPaths);
  requireWritable(path);
  if (isStream(path)) return;
  const std::string target = resolvePath(path).string();
  std::error_code ignored;
  if (!std::filesystem::exists(target, ignored)) return;
  if (InputFile(target).size() > 0 && !hasFormat(target, format)) {
    failInvalid("output '{}' exists and is not {}; remove it or choose another path", path, getFormatName(format));
  }
}

}  // namespace texelrt::io
