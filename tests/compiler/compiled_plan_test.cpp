// A CompiledPlan is all that the runtime needs, and its text is what the driver compiles.
#include <regex>

#include "compiler/compile.h"
#include "compiler/support.h"
#include "runtime/executable.h"

namespace texelrt::test {
namespace {

class CompiledPlans : public testing::TestWithParam<Backend> {};

TEST_P(CompiledPlans, ReportedSourcesAreTheCompiledOnesApartFromTheHeaderComment) {
  const auto device = std::make_shared<RecordingDevice>(getSharedDevice(GetParam()));
  const RunReport report = Session(buildEncoderModel(), Device(device)).profile(makeEncoderInputs(1, 5));
  ASSERT_THAT(report.passes, testing::Not(testing::IsEmpty()));
  ASSERT_EQ(report.passes.size(), device->getPasses().size());
  const std::regex glslHeader("^(#version.*\n)\n(?://.*\n)+");
  const std::regex wgslHeader("^()(?://.*\n)+\n");
  for (size_t i = 0; i < report.passes.size(); ++i) {
    EXPECT_EQ(
        std::regex_replace(report.passes[i].source, GetParam() == Backend::WebGpu ? wgslHeader : glslHeader, "$1"),
        device->getPasses()[i].program.source);
  }
}

/// Has device passes, a host kernel, a host expression, a folded constant and packed weights.
Model buildMixedModel() {
  Network n;
  const std::string weights = n.node("Tanh", {n.transpose(n.weights({3, 20}), {1, 0})});
  const std::string product = n.node("MatMul", {n.input("x", {4, 3, 20}), weights});
  const std::string wide = n.node("Cast", {n.node("Det", {product})}, {{"to", int64_t{11}}});
  n.output(n.node("Mul", {wide, n.scalar(3.0)}));
  return n.build();
}

// A pointer into the model, the ir::Graph or the target would dangle here, which the sanitizer build reports.
TEST_P(CompiledPlans, RunAfterTheModelAndTheCompilerAreDestroyed) {
  device::Device& device = *getSharedDevice(GetParam()).driver();
  const Tensor x = randomTensor({4, 3, 20});
  const auto compileAndCopy = [&] {
    const plan::CompiledPlan original = compiler::compile(
        buildMixedModel().graph(), {{{"x", x.type(), x.shape()}}, {{buildMixedModel().outputs()[0].name}}}, {},
        makeTarget(device.getCapabilities(), device.getProfile(), {}), {});
    return plan::CompiledPlan(original);
  };
  plan::CompiledPlan plan = compileAndCopy();
  EXPECT_THAT(plan.steps, testing::Contains(testing::VariantWith<plan::PassStep>(testing::_)));
  EXPECT_THAT(plan.steps, testing::Contains(testing::VariantWith<plan::HostStep>(testing::_)));
  const Tensor expected = Session(buildMixedModel(), getSharedDevice(Backend::Cpu)).run({{"x", x}})[0];

  const device::DeviceLock lock(device);
  runtime::Resources resources(device);
  runtime::Executable executable(std::move(plan), resources);
  EXPECT_TRUE(isClose(executable.run({.getHostInput = [&](const plan::Input&) { return x; }})[0], expected,
                      {.relativeL2 = 2e-5}));
}

INSTANTIATE_TEST_SUITE_P(Devices, CompiledPlans, testing::ValuesIn(kShaderBackends), formatBackendName);

}  // namespace
}  // namespace texelrt::test
