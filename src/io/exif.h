#pragma once

#include <string_view>

namespace texelrt::io {

/// The Exif orientation of a PNG or JPEG file's contents, from 1 to 8. Without the tag it is 1, upright.
int readExifOrientation(std::string_view contents);

}  // namespace texelrt::io
