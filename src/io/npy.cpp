#include "io/npy.h"

#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "base/data_type.h"
#include "base/fail.h"
#include "base/file.h"

namespace texelrt::io {
namespace {

constexpr size_t kMaxRank = 64;  // NumPy's limit.
/// NumPy writes no space before the parenthesis, so this identifies the files that texelrt may delete.
constexpr std::string_view kHeaderEnd = " ), }";

/// NumPy's code without the byte order, such as "f4".
std::string getTypeCode(DataType type) {
  return fmt::format("{}{}",
                     isFloat(type)      ? 'f'
                     : isUnsigned(type) ? 'u'
                     : isInteger(type)  ? 'i'
                                        : 'b',
                     byteSize(type));
}

/// The header is a Python dictionary literal. Returns the text after `key` and its colon.
std::string_view findHeaderValue(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) failInvalid("the .npy header has no '{}'", key);
  return header.substr(start);
}

DataType parseType(std::string_view descr) {
  for (const DataType type : kDataTypes) {
    if (!isEncoded(type) && descr.size() == 3 && descr.substr(1) == getTypeCode(type)) return type;
  }
  failUnsupported("NumPy type '{}' is not supported: only floats, integers and booleans are", descr.substr(0, 40));
}

Shape parseShape(std::string_view text) {
  Shape shape;
  while (true) {
    // Python 2 wrote an L after each extent.
    text.remove_prefix(std::min(text.find_first_not_of("(, L"), text.size()));
    if (text.starts_with(')')) return shape;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc{} || shape.size() > kMaxRank)
      failInvalid("the .npy header has a damaged shape at '{}'", text.substr(0, 20));
    text.remove_prefix(end - text.data());
  }
}

/// Copies column-major elements into row-major order.
void copyFromFortranOrder(const char* source, Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const size_t width = byteSize(tensor.type());
  Shape index(shape.size());
  Shape strides(shape.size(), static_cast<int64_t>(width));
  for (size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  const std::span<std::byte> bytes = tensor.mutableBytes();
  int64_t offset = 0;
  for (size_t byteOffset = 0; byteOffset < bytes.size(); byteOffset += width) {
    std::memcpy(&bytes[byteOffset], source + offset, width);
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

std::string_view findHeader(std::string_view contents) {
  constexpr size_t kLengthOffset = kNpyMagic.size() + 2;
  if (!contents.starts_with(kNpyMagic) || contents.size() < kLengthOffset + 4)
    failInvalid("not a complete .npy file: no signature and header length in {} bytes", contents.size());
  const int version = static_cast<unsigned char>(contents[kNpyMagic.size()]);
  if (version < 1 || version > 3) failUnsupported(".npy version {} is not supported", version);
  const size_t lengthBytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &contents[kLengthOffset], lengthBytes);
  const std::string_view header = contents.substr(kLengthOffset + lengthBytes, length);
  if (header.size() != length) failInvalid("the .npy header is truncated: {} of {} bytes", header.size(), length);
  return header;
}

}  // namespace

Tensor decodeNpy(std::string contents) {
  const auto owner = std::make_shared<std::string>(std::move(contents));
  const std::string_view header = findHeader(*owner);
  std::string_view descr = findHeaderValue(header, "descr");
  descr = descr.substr(1, descr.find(descr.front(), 1) - 1);
  const DataType type = parseType(descr);
  const Shape shape = parseShape(findHeaderValue(header, "shape"));

  const char* data = header.data() + header.size();
  const size_t width = byteSize(type);
  const size_t actualBytes = owner->data() + owner->size() - data;
  if (const size_t expectedBytes = elementCount(shape) * width; actualBytes != expectedBytes) {
    failInvalid("the file has {} bytes of data, but {} {} needs {}", actualBytes, toString(type), toString(shape),
                expectedBytes);
  }
  Tensor tensor = Tensor::view(type, shape, data, owner);
  if (findHeaderValue(header, "fortran_order").starts_with("True")) {
    tensor = Tensor::uninitialized(type, shape);
    copyFromFortranOrder(data, tensor);
  } else if (reinterpret_cast<uintptr_t>(data) % width != 0) {
    tensor = tensor.clone();
  }
  if (descr.front() == '>') {
    const std::span<std::byte> bytes = tensor.mutableBytes();
    for (size_t byteOffset = 0; byteOffset < bytes.size(); byteOffset += width)
      std::ranges::reverse(bytes.subspan(byteOffset, width));
  }
  normalizeBools(tensor);
  return tensor;
}

std::string encodeNpyHeader(const Tensor& tensor) {
  if (tensor.shape().size() > kMaxRank)
    failUnsupported("a .npy file holds at most {} axes, not {}", kMaxRank, tensor.shape().size());
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                                 byteSize(tensor.type()) == 1 ? '|' : '<', getTypeCode(tensor.type()));
  for (const int64_t extent : tensor.shape()) text += fmt::format("{}{},", text.back() == ',' ? " " : "", extent);
  text += kHeaderEnd;
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreambleBytes = kNpyMagic.size() + 4;
  text.append(kAlignment - 1 - (kPreambleBytes + text.size()) % kAlignment, ' ') += '\n';
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

bool isNpyFromTexelrt(const std::string& path) {
  constexpr size_t kMaxHeaderBytes = 1024;
  const std::string start = readFileStart(path, kMaxHeaderBytes);
  return start.starts_with(kNpyMagic) && start.find(kHeaderEnd) < start.find('}', kNpyMagic.size() + 4);
}

}  // namespace texelrt::io
