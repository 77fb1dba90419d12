// Helpers that the operator tests share.
#pragma once

#include <gmock/gmock.h>

#include "support/model_builder.h"
#include "texelrt/difference.h"
#include "texelrt/error.h"
#include "texelrt/session.h"

namespace texelrt::test {

inline constexpr Backend kCheckedBackends[] = {Backend::Cpu, Backend::Gl, Backend::WebGpu};

/// Opened once, and shared by all tests.
inline const Device& getSharedDevice(Backend backend) {
  static std::map<Backend, Device> devices;
  return devices.try_emplace(backend, DeviceOptions{.backend = backend, .cacheDir = ""}).first->second;
}

template <class T>
Tensor makeVector(const std::vector<T>& elements) {
  return Tensor({std::ssize(elements)}, elements);
}

template <class T>
Tensor makeScalar(T element) {
  return Tensor(Shape{}, std::vector<T>{element});
}

template <class T>
std::vector<T> getElements(const Tensor& tensor) {
  return {tensor.data<T>().begin(), tensor.data<T>().end()};
}

/// A model of one node, named "<opType>_0", whose operands are all graph inputs.
struct OneNode {
  std::string opType;
  std::vector<Tensor> operands;
  Attributes attributes{};
  int64_t opset = 21;
  int outputs = 1;

  /// Also fails if a device backend computes a float32 node on the host.
  std::vector<Tensor> run(Backend backend) const {
    ModelBuilder b(opset);
    std::vector<std::string> names;
    Inputs inputs;
    for (const Tensor& operand : operands) {
      names.push_back(b.input("x" + std::to_string(names.size()), operand.shape(), operand.type()));
      inputs[names.back()] = operand;
    }
    for (const std::string& name : b.nodeWithOutputs(outputs, opType, names, attributes)) b.output(name);
    Session session(b.build(), getSharedDevice(backend));
    const std::vector<Tensor> results = session.run(inputs);
    const bool isFloat32 =
        !operands.empty() && operands[0].type() == DataType::Float32 && results[0].type() == DataType::Float32;
    if (backend != Backend::Cpu && isFloat32) {
      EXPECT_THAT(session.profile(inputs).hostNodes, testing::IsEmpty());
    }
    return results;
  }
};

/// A test that runs once for each backend.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  static Session createSession(const ModelBuilder& builder) { return {builder.build(), getSharedDevice(GetParam())}; }
  /// Returns the node's first output.
  static Tensor runNode(const OneNode& node) { return node.run(GetParam())[0]; }
};

inline std::string formatBackendName(const testing::TestParamInfo<Backend>& backend) {
  return backend.param == Backend::GlCompute ? "glCompute" : std::string(toString(backend.param));
}

/// Matches a callable that throws the library's error with both texts in its message.
inline auto failsWith(const std::string& first, const std::string& second = "") {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(first), testing::HasSubstr(second)));
}

inline testing::AssertionResult isClose(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {}) {
  const Difference difference = measureDifference(actual, expected, tolerance);
  return difference.match ? testing::AssertionSuccess() : testing::AssertionFailure() << difference.description;
}

}  // namespace texelrt::test
