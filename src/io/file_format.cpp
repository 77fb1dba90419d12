#include "io/file_format.h"

#include <fmt/core.h>
#include <magic.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/file.h"
#include "io/npy.h"

namespace texelrt::io {
namespace {

std::string convertCase(std::string text, int (*convert)(int)) {
  for (char& character : text) character = static_cast<char>(convert(static_cast<unsigned char>(character)));
  return text;
}

}  // namespace

std::string_view getFormatName(FileFormat format) {
  switch (format) {
    case FileFormat::Npy: return "a .npy file";
    case FileFormat::Image: return "a PNG or JPEG image";
    case FileFormat::Html: return "an HTML page";
    case FileFormat::Trace: return "a trace";
  }
  std::unreachable();
}

bool hasFormat(const std::string& path, FileFormat format) {
  constexpr size_t kMaxSignatureBytes = 16;
  const std::string start = readFileStart(path, kMaxSignatureBytes);
  switch (format) {
    case FileFormat::Npy: return start.starts_with(kNpyMagic);
    case FileFormat::Image: return start.starts_with(kPngMagic) || start.starts_with(kJpegMagic);
    case FileFormat::Html: return start.starts_with("<!doctype html>");
    case FileFormat::Trace: return start.starts_with(R"({"traceEvents")");
  }
  std::unreachable();
}

std::string describeFileFormat(const std::string& path) {
  const std::unique_ptr<magic_set, void (*)(magic_t)> magic(magic_open(MAGIC_MIME_TYPE | MAGIC_ERROR), magic_close);
  if (!magic || magic_load(magic.get(), nullptr) != 0) return "";
  const char* detected = magic_descriptor(magic.get(), InputFile(path).getDescriptor());
  const std::string mediaType = detected != nullptr ? detected : "";
  if (mediaType.empty() || mediaType == "application/octet-stream") return "";
  if (!mediaType.starts_with("image/")) return "a file of type " + mediaType;
  const std::string subtype = mediaType.substr(mediaType.find_last_of("/.-") + 1);
  return fmt::format("an image in {} format ({})", subtype == "webp" ? "WebP" : convertCase(subtype, std::toupper),
                     mediaType);
}

std::string getLowercaseExtension(const std::string& path) {
  const size_t dot = path.find_last_of("./");
  return dot == std::string::npos || path[dot] == '/' ? "" : convertCase(path.substr(dot), std::tolower);
}

}  // namespace texelrt::io
