// Shaders evaluate a model's scalar operations in the model's order, on every driver.
#include <cfloat>
#include <cmath>

#include "compiler/support.h"

namespace texelrt::test {
namespace {

/// An ONNX value with arithmetic operators, so that a formula reads as one.
struct Term {
  Network& network;
  std::string name;

  Term apply(const std::string& opType, const Attributes& attributes = {}) const {
    return {network, network.node(opType, {name}, attributes)};
  }
  Term apply(const std::string& opType, const Term& right) const {
    return {network, network.node(opType, {name, right.name})};
  }
  Term makeConstant(float value) const { return {network, network.scalar(value)}; }
  Term castTo(int64_t onnxType) const { return apply("Cast", {{"to", onnxType}}); }
  Term select(const Term& ifTrue, const Term& ifFalse) const {
    return {network, network.node("Where", {name, ifTrue.name, ifFalse.name})};
  }

  Term operator+(const Term& right) const { return apply("Add", right); }
  Term operator-(const Term& right) const { return apply("Sub", right); }
  Term operator*(const Term& right) const { return apply("Mul", right); }
  Term operator/(const Term& right) const { return apply("Div", right); }
  Term operator+(float right) const { return *this + makeConstant(right); }
  Term operator-(float right) const { return *this - makeConstant(right); }
  Term operator*(float right) const { return *this * makeConstant(right); }
  Term operator/(float right) const { return *this / makeConstant(right); }
};

constexpr int64_t kOnnxFloat = 1;
constexpr int64_t kOnnxInt32 = 6;
constexpr int64_t kOnnxBool = 9;

/// Formulas that an algebraic identity of the real numbers would change by more than rounding.
std::map<std::string, Term> makeFormulas(const Term& x, const Term& y) {
  const Term one = x.makeConstant(1);
  return {
      {"log((1 - x) + 1e-8)", ((one - x) + 1e-8F).apply("Log")},
      {"(x + 1e8) - 1e8", (x + 1e8F) - 1e8F},
      {"(x + y) - x", (x + y) - x},
      {"x + (y - x)", x + (y - x)},
      {"x - x", x - x},  // NOLINT(misc-redundant-expression): NaN for an infinity
      {"-x + x", x.apply("Neg") + x},
      {"x * -1 + x", x * -1 + x},
      {"x * y - x * y", x * y - x * y},
      {"x / x", x / x},  // NOLINT(misc-redundant-expression): NaN for zero
      {"x * 0", x * 0},
      {"x * 1e25 * 1e-25", x * 1e25F * 1e-25F},
      {"x * 1e25 * y", x * 1e25F * y},
      {"(x - 1) * 1e30 + y", (x - 1) * 1e30F + y},
      {"x * (1 - y) + y * 1e-3", x * (one - y) + y * 1e-3F},
      {"log(exp(x))", x.apply("Exp").apply("Log")},
      {"exp(log(x))", x.apply("Log").apply("Exp")},
      {"exp(x) * exp(-x)", x.apply("Exp") * x.apply("Neg").apply("Exp")},
      {"sqrt(x) * sqrt(x)", x.apply("Sqrt") * x.apply("Sqrt")},
      {"sqrt(x * x)", (x * x).apply("Sqrt")},
      {"tanh(x + 1e8 - 1e8)", (x + 1e8F - 1e8F).apply("Tanh")},
      {"relu(x + 1e8) - 1e8", (x + 1e8F).apply("Relu") - 1e8F},
      {"(x > y) * x", x.apply("Greater", y).castTo(kOnnxFloat) * x},
      {"x + 1e8 > 1e8", (x + 1e8F).apply("Greater", x.makeConstant(1e8F))},
      {"x == x", x.apply("Equal", x)},
      {"!(x < y)", x.apply("Less", y).apply("Not")},
      {"!(x >= 0)", x.apply("GreaterOrEqual", x.makeConstant(0)).apply("Not")},
      {"x * x >= 0", (x * x).apply("GreaterOrEqual", x.makeConstant(0))},
      {"x < y ? x : y", x.apply("Less", y).select(x, y)},
      {"x < 0 ? 0 : x", x.apply("Less", x.makeConstant(0)).select(x.makeConstant(0), x)},
      {"bool(x)", x.castTo(kOnnxBool)},
  };
}

class EvaluationOrder : public testing::TestWithParam<DeviceOptions> {
 protected:
  void expectHostValues(Network& network, const SessionOptions& options = {}) {
    const std::vector<Tensor> expected = Session(network.build(), getSharedDevice(Backend::Cpu)).run(network.inputs);
    const RunReport report = Session(network.build(), device_, options).profile(network.inputs);
    EXPECT_THAT(report.hostNodes, testing::IsEmpty());
    const std::vector<Tensor>& actual = report.outputs;
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(isClose(actual[i], expected[i])) << descriptions_.at(i);
    descriptions_.clear();
  }
  Term addInput(Network& network, const std::string& name, const Tensor& tensor) {
    network.inputs[name] = tensor;
    return {network, network.input(name, tensor.shape(), tensor.type())};
  }
  void addOutput(const std::string& description, const Term& term) {
    descriptions_.push_back(description);
    term.network.output(term.name);
  }

 private:
  Device device_{GetParam()};
  std::vector<std::string> descriptions_;
};

TEST_P(EvaluationOrder, PointwiseFormulasMatchTheHost) {
  const Floats values{0, 1, -1, 0.3F, 3, -200, 200, 1e8F, 1e20F, -1e20F, INFINITY, -INFINITY, NAN};
  Floats xs;
  Floats ys;
  for (const float x : values) {
    xs.insert(xs.end(), values.size(), x);
    ys.insert(ys.end(), values.begin(), values.end());
  }
  // One model per formula: a shared subexpression would be materialized, which hides it from the driver.
  Network all;
  for (const auto& [description, unused] : makeFormulas({all, "x"}, {all, "y"})) {
    Network network;
    const Term x = addInput(network, "x", makeVector(xs));
    addOutput(description, makeFormulas(x, addInput(network, "y", makeVector(ys))).at(description));
    expectHostValues(network);
  }
}

TEST_P(EvaluationOrder, ComparisonsWithZeroSeeDenormals) {
  Network network;
  const Term x = addInput(network, "x", makeVector(Floats{1e-42F, -1e-42F, 0, -0.F, FLT_MIN, NAN}));
  for (const char* opType : {"Less", "LessOrEqual", "Equal", "Greater", "GreaterOrEqual"})
    addOutput(opType, x.apply(opType, x.makeConstant(0)));
  addOutput("Cast", x.castTo(kOnnxBool));
  expectHostValues(network);
}

TEST_P(EvaluationOrder, ACastToFloatAndBackRounds) {
  Network network;
  const Term x = addInput(network, "x", makeVector(std::vector<int32_t>{16777217, -16777219, 5}));
  addOutput("int(float(x))", x.castTo(kOnnxFloat).castTo(kOnnxInt32));
  expectHostValues(network);
}

TEST_P(EvaluationOrder, ReductionsKeepTheirTermsAndEpiloguesApart) {
  Network network;
  const Term x = addInput(network, "x", Tensor({2, 2}, Floats{1, -1, 1e8F, -1e8F}));
  const Term axes{network, network.ints({1})};
  addOutput("log(sum(x) + 1e-8)", (x.apply("ReduceSum", axes) + 1e-8F).apply("Log"));
  addOutput("sum(x * x + 1e8 - 1e8)", (x * x + 1e8F - 1e8F).apply("ReduceSum", axes));
  const Term huge = addInput(network, "huge", Tensor({1, 8}, Floats(8, 3e38F)));
  addOutput("(huge * 1e-3) @ ones",
            (huge * 1e-3F).apply("MatMul", {network, network.constant(Tensor({8, 4}, Floats(32, 1)))}));
  expectHostValues(network);
}

std::string getDriverName(const testing::TestParamInfo<DeviceOptions>& info) {
  return info.param.context == ContextKind::Angle ? "angle" : formatBackendName({info.param.backend, info.index});
}

INSTANTIATE_TEST_SUITE_P(Drivers, EvaluationOrder,
                         testing::Values(DeviceOptions{.backend = Backend::Gl, .cacheDir = ""},
                                         DeviceOptions{.backend = Backend::GlCompute, .cacheDir = ""},
                                         DeviceOptions{.backend = Backend::WebGpu, .cacheDir = ""},
                                         DeviceOptions{
                                             .backend = Backend::Gl, .context = ContextKind::Angle, .cacheDir = ""}),
                         getDriverName);

TEST(OptimizationBarriers, StayOutOfAContractionsLoop) {
  const auto define = [](Network& n) { return n.node("Relu", {n.conv(n.random({1, 64, 30, 30}), {16, 64, 3, 3})}); };
  for (const target::DeviceCapabilities& capabilities : {kFragmentGpu, kComputeGpu}) {
    const std::vector<PassReport> passes = compilePasses(define, capabilities, {.tuning = "slices=1"});
    const std::string& source = std::ranges::find(passes, "conv", &PassReport::kind)->source;
    const size_t loopStart = source.find("for (");
    const size_t loopEnd = source.find("total0");
    ASSERT_LT(loopStart, loopEnd);
    EXPECT_GT(source.find("rt_opaque", loopStart), loopEnd);
    EXPECT_NE(source.find("rt_opaque", loopEnd), std::string::npos);
  }
}

TEST(CodeSize, AChainOfLibraryFunctionsIsSplitIntoPassesThatShareAProgram) {
  Network n;
  std::string x = n.random({64, 1024});
  for (int i = 0; i < 300; ++i) x = n.node("Add", {x, n.node("Sin", {x})});
  n.output(x);
  const auto device = std::make_shared<FakeDevice>(kFragmentGpu);
  EXPECT_GE(Session(n.build(), Device(device)).profile(n.inputs).passes.size(), 30);
  EXPECT_LE(device->counters().programsCompiled, 4);
}

TEST(Winograd, IsChosenOnlyWithFastMath) {
  const auto define = [](Network& n) { return n.conv(n.random({1, 128, 56, 56}), {128, 128, 3, 3}); };
  EXPECT_EQ(std::ranges::count(compilePasses(define, kFragmentGpu), "matmul", &PassReport::kind), 0);
  EXPECT_GT(std::ranges::count(compilePasses(define, kFragmentGpu, {.fastMath = true}), "matmul", &PassReport::kind),
            0);
}

}  // namespace
}  // namespace texelrt::test
