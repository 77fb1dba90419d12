// Helpers shared by the OpenGL device's tests.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "support/model_builder.h"
#include "support/temporary_directory.h"
#include "texelrt/device.h"
#include "texelrt/error.h"

namespace texelrt::gl {

inline auto throwsError(ErrorKind kind, const std::string& substring) {
  return ::testing::Throws<Error>(::testing::AllOf(::testing::Property(&Error::kind, kind),
                                                   ::testing::Property(&Error::what, ::testing::HasSubstr(substring))));
}

struct ContextVariant {
  const char* name;
  DeviceOptions options;
};

inline std::vector<ContextVariant> listContextVariants() {
  return {{"Es", {.context = ContextKind::Egl, .api = GlApi::Es}},
          {"Desktop", {.context = ContextKind::Egl, .api = GlApi::Desktop}},
          {"Angle", {.context = ContextKind::Angle}}};
}

inline std::string getVariantName(const ::testing::TestParamInfo<ContextVariant>& info) { return info.param.name; }

inline Model buildUnaryModel(const std::string& opType, const Shape& shape) {
  test::ModelBuilder builder;
  builder.output(builder.node(opType, {builder.input("x", shape)}));
  return builder.build();
}

inline Model buildDenseModel() {
  test::ModelBuilder b;
  b.output(b.node("Tanh", {b.node("MatMul", {b.input("x", {2, 64}), b.constant(test::randomTensor({64, 64}))})}));
  return b.build();
}

using test::TemporaryDirectory;

}  // namespace texelrt::gl
