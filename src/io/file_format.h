// Identifying a file by its contents or its name.
#pragma once

#include <string>

namespace texelrt::io {

inline constexpr std::string_view kPngMagic = "\x89PNG";
inline constexpr std::string_view kJpegMagic = "\xff\xd8\xff";

/// The formats that the library writes as single files.
enum class FileFormat { Npy, Image, Html, Trace };

std::string_view getFormatName(FileFormat format);  ///< With its article, such as "a .npy file".

/// Whether the file starts with a signature of `format`.
bool hasFormat(const std::string& path, FileFormat format);

/// Names the format of any file for an error message, such as "a file of type text/csv". Empty if it is unknown.
std::string describeFileFormat(const std::string& path);

std::string getLowercaseExtension(const std::string& path);  ///< With its dot, or empty.

}  // namespace texelrt::io
