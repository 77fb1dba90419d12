#include "io/exif.h"

#include <libexif/exif-data.h>

#include <memory>
#include <string>

#include "io/file_format.h"

namespace texelrt::io {
namespace {

constexpr std::string_view kExifHeader("Exif\0\0", 6);

const unsigned char* getUnsignedData(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// The data of the eXIf chunk, which may come before or after the pixels. libexif does not read PNG's container.
std::string_view findPngExif(std::string_view png) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFramingBytes = 12;  // Length, type and CRC.
  for (size_t offset = kSignatureBytes; offset + kFramingBytes <= png.size();) {
    const size_t length = exif_get_long(getUnsignedData(png) + offset, EXIF_BYTE_ORDER_MOTOROLA);
    if (png.substr(offset + 4, 4) == "eXIf") return png.substr(offset + 8, length);
    offset += kFramingBytes + length;
  }
  return {};
}

/// The data of the Exif segment. libexif's own search stops at the first segment that is not an APPn.
std::string_view findJpegExif(std::string_view jpeg) {
  constexpr char kStartOfScan = '\xda';
  constexpr char kFillByte = '\xff';
  for (size_t offset = 2; offset + 4 <= jpeg.size() && jpeg[offset + 1] != kStartOfScan;) {
    if (jpeg[offset + 1] == kFillByte) {
      ++offset;
      continue;
    }
    const size_t length = exif_get_short(getUnsignedData(jpeg) + offset + 2, EXIF_BYTE_ORDER_MOTOROLA);
    const std::string_view segment = jpeg.substr(offset + 4, length - 2);
    if (segment.starts_with(kExifHeader)) return segment;
    offset += 2 + length;
  }
  return {};
}

}  // namespace

int readExifOrientation(std::string_view contents) {
  std::string block(contents.starts_with(kPngMagic) ? findPngExif(contents) : findJpegExif(contents));
  if (block.empty()) return 1;
  if (!block.starts_with(kExifHeader)) block.insert(0, kExifHeader);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(getUnsignedData(block), block.size()), exif_data_unref);
  if (!exif) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(exif.get());
  const ExifLong value = entry->size == 4 && entry->components == 1 ? exif_get_long(entry->data, order)
                                                                    : exif_get_short(entry->data, order);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace texelrt::io
