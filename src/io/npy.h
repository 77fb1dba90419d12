// NumPy's array format, versions 1 to 3.
#pragma once

#include <memory>
#include <string>

#include "texelrt/tensor.h"

namespace texelrt::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The tensor takes over `contents` without a copy if the data is aligned and row-major.
Tensor decodeNpy(std::string contents);

/// The signature and header that precede the tensor's bytes.
std::string encodeNpyHeader(const Tensor& tensor);

/// Whether the file has a header from encodeNpyHeader(), as opposed to one from NumPy or another writer.
bool isNpyFromTexelrt(const std::string& path);

}  // namespace texelrt::io
