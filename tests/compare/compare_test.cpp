#include "texelrt/compare.h"

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>

#include "base/file.h"
#include "compare/faulty_device.h"
#include "compare/statistics.h"
#include "model/writer.h"
#include "support/model_builder.h"
#include "texelrt/error.h"
#include "texelrt/io.h"

namespace texelrt::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Six residual blocks: Conv_0, Add_1, LeakyRelu_2, Conv_3 and so on to LeakyRelu_17.
Model buildResidualNet() {
  ModelBuilder b;
  std::string x = b.input("x", {1, 8, 10, 12});
  for (uint32_t block = 0; block < 6; ++block) {
    const std::string weights = b.constant(randomTensor({8, 8, 3, 3}, block + 2, -0.1F, 0.1F));
    x = b.node("LeakyRelu", {b.node("Add", {b.node("Conv", {x, weights}, {{"pads", Ints{1, 1, 1, 1}}}), x})});
  }
  b.output(x);
  return b.build();
}

Comparison compareOnRandomInputs(const Model& model, std::vector<Side> sides, const CompareOptions& options = {}) {
  return compare(model, randomInputs(model), std::move(sides), options);
}

Model renameNode(const Model& model, const std::string& from, const std::string& to) {
  auto graph = std::make_shared<model::Graph>(model.graph());
  for (model::Node& node : graph->nodes) {
    if (node.name == from) node.name = to;
    std::ranges::replace(node.inputs, from, to);
    std::ranges::replace(node.outputs, from, to);
  }
  return Model(graph);
}

TEST(Compare, UnmodifiedBackendsMatchAtEveryNode) {
  const Comparison result = compareOnRandomInputs(
      buildResidualNet(), {{Device(Backend::Gl)}, {Device(Backend::WebGpu)}, {Device(Backend::Cpu)}});
  EXPECT_TRUE(result.match);
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_EQ(result.labels[result.reference], "cpu");
  EXPECT_EQ(result.outputs.size(), 2);
  EXPECT_EQ(result.intermediates.size(), 2 * 18);
  EXPECT_THROW(extractCase(result, testing::TempDir()), Error);
}

TEST(Compare, ZeroToleranceReportsRoundingAndBlamesNoSide) {
  const Comparison result = compareOnRandomInputs(
      buildResidualNet(), {{Device(Backend::WebGpu)}, {Device(Backend::Cpu)}}, {.tolerance = {.rtol = 0, .atol = 0}});
  EXPECT_FALSE(result.match);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].tensor.node, "Conv_0");
  EXPECT_EQ(result.findings[0].cause, Cause::Rounding);
  EXPECT_THAT(result.findings[0].blamed, IsEmpty());
}

TEST(Compare, RefusesOneSide) {
  EXPECT_THROW(compareOnRandomInputs(buildResidualNet(), {{Device(Backend::Cpu)}}), Error);
}

/// The parameter is the backend that gets the fault. As gl it is also the reference.
class InjectedFault : public testing::TestWithParam<Backend> {
 protected:
  static std::vector<Side> makeSides(const std::vector<Fault>& faults) {
    std::vector<Side> both;
    for (const Backend backend : {Backend::Gl, Backend::WebGpu}) {
      both.push_back(backend == GetParam() ? makeFaultySide(backend, faults) : Side{Device(backend)});
    }
    return both;
  }

  static void expectFinding(const Comparison& result, const std::string& node, Cause cause) {
    EXPECT_FALSE(result.match);
    ASSERT_THAT(result.findings, Not(IsEmpty()));
    const Finding& finding = result.findings.back();
    EXPECT_EQ(finding.tensor.node, node);
    EXPECT_EQ(toString(finding.cause), toString(cause)) << finding.explanation;
    EXPECT_THAT(finding.blamed, ElementsAre(toString(GetParam())));
  }
};
INSTANTIATE_TEST_SUITE_P(, InjectedFault, testing::Values(Backend::Gl, Backend::WebGpu),
                         [](const auto& test) { return std::string(toString(test.param)); });

TEST_P(InjectedFault, AnIncorrectComponentIsNamed) {
  const Comparison result = compareOnRandomInputs(buildResidualNet(), makeSides({{{"Conv_12"}, 0.01}}));
  expectFinding(result, "Conv_12", Cause::Fault);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_NEAR(result.findings[0].tensor.difference.maxAbsolute, 0.01, 1e-5);
}

TEST_P(InjectedFault, ANanIsNamed) {
  const Comparison result = compareOnRandomInputs(buildResidualNet(), makeSides({{{"LeakyRelu_11"}, NAN}}));
  expectFinding(result, "LeakyRelu_11", Cause::Fault);
  ASSERT_EQ(result.findings.size(), 1);
  const TensorComparison& tensor = result.findings[0].tensor;
  EXPECT_EQ(tensor.nonFinite.nanCount + tensor.referenceNonFinite.nanCount, 8 * 10 * 12 / 4);
}

TEST_P(InjectedFault, AnIncorrectFusedEpilogueIsNamed) {
  const Comparison result = compareOnRandomInputs(buildResidualNet(), makeSides({{{"Conv_12", "LeakyRelu_14"}, 0.01}}));
  expectFinding(result, "LeakyRelu_14", Cause::Fusion);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.findings[0].nodes, ElementsAre("Conv_12", "Add_13", "LeakyRelu_14"));
}

TEST_P(InjectedFault, RoundingDoesNotHideALaterFault) {
  const auto run = [](const std::vector<std::string>& nodes) {
    return compareOnRandomInputs(buildResidualNet(), makeSides({{{"Conv_0"}, 1e-6}, {nodes, 0.01}}),
                                 {.tolerance = {.rtol = 0, .atol = 0}});
  };
  const Comparison result = run({"Conv_12"});
  expectFinding(result, "Conv_12", Cause::Fault);
  EXPECT_EQ(result.findings.at(0).cause, Cause::Rounding);
  expectFinding(run({"Conv_12", "Add_13"}), "Add_13", Cause::Fusion);
}

TEST_P(InjectedFault, ANodeThatAmplifiesASmallErrorIsDrift) {
  ModelBuilder b;
  const std::string product = b.node("MatMul", {b.input("x", {32, 32}), b.constant(randomTensor({32, 32}))});
  b.output(product);  // Prevents fusion with the nodes that follow.
  b.output(b.node("Cast", {b.node("Mul", {product, b.scalar(4096.0F)})}, {{"to", int64_t{6}}}));
  const Comparison result = compareOnRandomInputs(b.build(), makeSides({{{"MatMul_0"}, 5e-6}}));
  EXPECT_FALSE(result.match);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].tensor.node, "Cast_2");
  EXPECT_EQ(result.findings[0].cause, Cause::Drift);
  EXPECT_THAT(result.findings[0].blamed, IsEmpty());
}

TEST_P(InjectedFault, TheExtractFailsOnTheFaultyBackendAlone) {
  const std::vector<Fault> faults{{{"Conv_12", "LeakyRelu_14"}, 0.01}};
  const Comparison result = compareOnRandomInputs(buildResidualNet(), makeSides(faults));
  const std::string directory = testing::TempDir() + "texelrt_extract_" + std::to_string(getpid());
  writeFile(directory + "/model.onnx", {"the user's own"});
  EXPECT_THROW(extractCase(result, directory), Error);
  EXPECT_EQ(readFile(directory + "/model.onnx"), "the user's own");
  std::filesystem::remove_all(directory);
  extractCase(result, directory);
  extractCase(result, directory);

  const Model model = Model::load(directory + "/model.onnx");
  EXPECT_EQ(model.graph().nodes.size(), 3);
  const DataSet data = readDataSet(findDataSets(directory).at(0), model);
  for (const Side& side : makeSides(faults)) {
    const Tensor output = Session(model, side.device, side.options).run(data.inputs).at(0);
    EXPECT_EQ(measureDifference(output, data.outputs.at(0)).match, side.device.info().backend != GetParam());
  }
  std::vector<std::string> extensions;
  for (const auto& file : std::filesystem::recursive_directory_iterator(directory + "/shaders")) {
    extensions.push_back(file.path().extension());
  }
  EXPECT_THAT(extensions, AllOf(Contains(".frag"), Contains(".wgsl")));
  std::filesystem::remove_all(directory);
}

TEST_P(InjectedFault, TheReportShowsBothShadersAndKeepsNamesAsText) {
  const std::string name = "evil</pre></title><script>alert(\"&\")</script>";
  const std::string page = formatHtmlReport(
      compareOnRandomInputs(renameNode(buildResidualNet(), "Conv_12", name), makeSides({{{"evil"}, 0.01}})), name);
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;alert(&#34;&#38;&#34;)"));
  EXPECT_THAT(page, AllOf(HasSubstr("#version"), HasSubstr("@compute"), HasSubstr("Heat map"), HasSubstr("<polyline")));
}

/// Adds `error(passCount)` to the first element of each readback, where `passCount` is the size of the last batch.
class NoisyDevice final : public FaultyDevice {
 public:
  explicit NoisyDevice(std::function<float(size_t passes)> error)
      : FaultyDevice(texelrt::Device(Backend::WebGpu).driver(), {}), error_(std::move(error)) {}

  void run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) override {
    passes_ = passes.size();
    FaultyDevice::run(passes, milliseconds);
  }
  void download(device::Storage& storage, device::Region region, std::span<std::byte> bytes) override {
    FaultyDevice::download(storage, region, bytes);
    *reinterpret_cast<float*>(bytes.data()) += error_(passes_);
  }

 private:
  std::function<float(size_t)> error_;
  size_t passes_ = 0;
};

Finding compareWithNoise(const std::function<float(size_t passes)>& error) {
  const Device noisy(std::make_shared<NoisyDevice>(error));
  return compareOnRandomInputs(buildResidualNet(), {{noisy}, {Device(Backend::Cpu)}}).findings.at(0);
}

TEST(Compare, ANondeterministicSideIsUnstable) {
  const Finding finding = compareWithNoise([count = 0.0F](size_t) mutable { return ++count; });
  EXPECT_EQ(toString(finding.cause), "unstable");
  EXPECT_THAT(finding.blamed, ElementsAre("webgpu"));
}

TEST(Compare, AFaultThatNeedsManyPassesIsClassifiedAsContext) {
  const Finding finding = compareWithNoise([](size_t passes) { return passes > 6 ? 1.0F : 0.0F; });
  EXPECT_EQ(toString(finding.cause), "context");
  EXPECT_THAT(finding.blamed, ElementsAre("webgpu"));
}

TEST(Statistics, ErrorsAreCountedAcrossZeroAndAroundSpecialValues) {
  const float tiny = std::nextafter(0.0F, 1.0F);
  const TensorComparison close = parity::measureTensor(Tensor({2, 2}, Floats{tiny, 1, NAN, -INFINITY}),
                                                       Tensor({2, 2}, Floats{-tiny, 1 + 0x3p-23F, NAN, -INFINITY}), {},
                                                       parity::AtolScale::Absolute);
  EXPECT_TRUE(close.difference.match);
  EXPECT_EQ(close.maxUlp, 3);
  EXPECT_EQ(close.maxRelative, 2);
  EXPECT_THAT(close.worst.value().index, ElementsAre(0, 1));
  EXPECT_EQ(close.nonFinite.nanCount, 1);
  EXPECT_EQ(close.referenceNonFinite.infinityCount, 1);
}

TEST(Statistics, TheAbsoluteToleranceFollowsTheRmsButNotAMask) {
  const auto matches = [](float size, float error) {
    return parity::measureTensor(Tensor({3}, Floats{size, error, -3e38F}), Tensor({3}, Floats{size, 0, -3e38F}), {},
                                 parity::AtolScale::ByRms)
        .difference.match;
  };
  EXPECT_TRUE(matches(1000, 1e-2F));
  EXPECT_FALSE(matches(1, 1e-2F));
  EXPECT_FALSE(matches(1e-4F, 1e-6F));
}

TEST(Writer, DeclaresTheIrVersionThatOnnxPairsWithTheOpset) {
  // From onnx.helper.VERSION_TABLE.
  for (const auto& [opset, irVersion] :
       {std::pair{18, 8}, {20, 9}, {22, 10}, {23, 11}, {24, 12}, {25, 13}, {27, 13}, {28, 14}, {29, 14}}) {
    ModelBuilder b(opset);
    b.output(b.node("Relu", {b.input("x", {1})}));
    // ModelProto starts with the tag of field 1, ir_version, and its value.
    EXPECT_THAT(model::serializeModel(b.build().graph()).substr(0, 2), ElementsAre(0x08, irVersion)) << opset;
  }
}

TEST(Writer, EveryCaseComputesTheSameAfterARoundTrip) {
  const Device host(Backend::Cpu);
  const std::vector<std::string> cases = findCases("tests/cases/core");
  ASSERT_THAT(cases, Not(IsEmpty()));
  for (const std::string& directory : cases) {
    const std::string bytes = model::serializeModel(Model::load(directory + "/model.onnx").graph());
    const Model model = Model::fromBytes(std::as_bytes(std::span(bytes)));
    const DataSet data = readDataSet(findDataSets(directory).at(0), model);
    const std::vector<Tensor> outputs = Session(model, host).run(data.inputs);
    for (size_t i = 0; i < outputs.size(); ++i)
      EXPECT_TRUE(measureDifference(outputs[i], data.outputs[i]).match) << directory;
  }
}

}  // namespace
}  // namespace texelrt::test
