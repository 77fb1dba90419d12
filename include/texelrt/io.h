// Tensor files, test cases and random model inputs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "texelrt/bindings.h"
#include "texelrt/host_value.h"
#include "texelrt/model.h"
#include "texelrt/picture.h"

namespace texelrt {
#pragma GCC visibility push(default)

/// Reads NumPy's .npy or ONNX's .pb, whichever the file holds.
Tensor readTensor(const std::string& path);
/// Writes through a temporary file. Throws if `path` holds a file in another format. A type that NumPy lacks is
/// widened exactly to float32, int8 or uint8.
void writeNpy(const std::string& path, const Tensor& tensor);

/// Reads a tensor or an image as the value of `input`. Float64 is converted to the float type that `input` declares,
/// and a type that writeNpy widened is narrowed again; both throw if a value overflows. No other type is converted.
Tensor readInput(const std::string& path, const ValueInfo& input, const Preprocessing& preprocessing = {});

/// As readInput, and adds the value to `inputs`. For a sequence or optional `input`, the file may also hold ONNX's
/// SequenceProto or OptionalProto. Each call appends to a sequence.
void addInputFile(Inputs& inputs, const std::string& path, const ValueInfo& input,
                  const Preprocessing& preprocessing = {});

/// Floats uniform in [-1, 1); integers and booleans 0 or 1, so that they serve as indices and masks.
/// A seed gives the same values on every platform.
Tensor randomTensor(DataType type, const Shape& shape, uint64_t seed = 0);

/// Random values for every required input. Dynamic dimensions come from `shapes`, where a dimension name binds the same
/// size in every input. An unbound dimension is 1 on axis 0, and 64 on any other. A sequence gets one tensor.
Inputs randomInputs(const Model& model, const std::map<std::string, Shape>& shapes = {}, uint64_t seed = 0);

/// The required or optional input called `name`. Throws if there is none, suggesting the closest name.
const ValueInfo& findInput(const Model& model, std::string_view name);

/// A case is a directory in ONNX's test layout: model.onnx and test_data_set_N/{input,output}_N.pb.
std::vector<std::string> findCases(const std::string& directory);         ///< At or under `directory`, sorted.
std::vector<std::string> findDataSets(const std::string& caseDirectory);  ///< In numeric order.

struct DataSet {
  Inputs inputs;
  std::vector<Tensor> outputs;  ///< The expected outputs, in the model's order. Empty tensors stand for other values.
  std::vector<HostValue> outputValues{};  ///< The same with sequences and optionals, as Session::runValues gives.
};
DataSet readDataSet(const std::string& directory, const Model& model);

#pragma GCC visibility pop
}  // namespace texelrt
