#include "base/data_type.h"
#include "base/error_context.h"
#include "base/fail.h"
#include "base/file.h"
#include "io/narrowing.h"
#include "io/npy.h"
#include "io/output_checks.h"
#include "model/flat_interface.h"
#include "model/tensor_file.h"
#include "texelrt/io.h"
#include "texelrt/picture.h"

namespace texelrt {

Tensor readTensor(const std::string& path) {
  const std::string start = readFileStart(path, io::kNpyMagic.size());
  if (start.starts_with("PK\3\4")) {
    failInvalid("'{}' is a zip archive, such as .npz or .pt; save one array with numpy.save", path);
  }
  const std::string extension = io::getLowercaseExtension(path);
  try {
    if (start != io::kNpyMagic && extension != ".npy") return model::readTensorFile(path).tensor;
    return withErrorContext("'" + path + "'", [&] { return io::decodeNpy(readFile(path)); });
  } catch (const Error&) {
    // Protobuf has no signature, so a damaged .pb file could be mistaken for any format.
    const std::string format =
        start.empty() || start == io::kNpyMagic || extension == ".pb" ? "" : io::describeFileFormat(path);
    if (format.empty()) throw;
    failInvalid("'{}' is {}; tensors are read from .npy or .pb, and images from PNG or JPEG", path, format);
  }
}

void writeNpy(const std::string& path, const Tensor& tensor) {
  io::checkOutputFile(path, io::FileFormat::Npy);
  const Tensor decoded = tensor.cast(getDecodedType(tensor.type()));
  writeFile(path, {io::encodeNpyHeader(decoded), asText(decoded.bytes())});
}

Tensor readInput(const std::string& path, const ValueInfo& input, const Preprocessing& preprocessing) {
  if (isImageFile(path) || hasImageExtension(path)) return pictureToTensor(readPicture(path), input, preprocessing);
  const Tensor tensor = readTensor(path);
  const bool narrows = input.type && (tensor.type() == getDecodedType(*input.type) ||
                                      (tensor.type() == DataType::Float64 && isFloat(*input.type)));
  return narrows ? io::narrowInput(tensor, *input.type, input.name) : tensor;
}

void addInputFile(Inputs& inputs, const std::string& path, const ValueInfo& input, const Preprocessing& preprocessing) {
  const bool mayBeContainer = !model::isPlainTensor(input) && io::getLowercaseExtension(path) == ".pb";
  std::optional<HostValue> value = mayBeContainer ? model::readContainerFile(path, input) : std::nullopt;
  if (!value) value = readInput(path, input, preprocessing);
  if (const auto* tensor = std::get_if<Tensor>(&*value)) {
    if (!input.isSequence) return void(inputs.insert_or_assign(input.name, *tensor));
    value = Sequence{*tensor};
  }
  if (const auto* tensors = std::get_if<Sequence>(&*value)) {
    auto* sequence = std::get_if<Sequence>(&inputs.try_emplace(input.name, Sequence()).first->second);
    if (sequence == nullptr) failInvalid("input '{}' already has a value that is not a sequence", input.name);
    sequence->insert(sequence->end(), tensors->begin(), tensors->end());
  }
}

}  // namespace texelrt
