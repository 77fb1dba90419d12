// The device and the WGSL printer, without the compiler.
#include "backends/device.h"

#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <limits>
#include <numeric>

#include "backends/webgpu/open.h"
#include "support/shader_builder.h"
#include "texelrt/error.h"

#ifdef TEXELRT_WGPU_LIBRARY
#include "backends/webgpu/device.h"
#endif

namespace texelrt {
namespace {

using ir::Expr;
using ir::Op;
using shader::Intrinsic;
using test::makeInt;
using test::makeNode;
using testing::ElementsAre;
using testing::HasSubstr;
using texture::StorageKind;
using texture::TexelFormat;
using Kind = shader::Statement::Kind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Expr makeFloat(double value) { return ir::literal(DataType::Float32, value); }
Expr getThreadIndex() { return test::makeBuiltin(shader::Builtin::Thread); }
Expr makeFetch(const Expr& address, uint8_t componentCount = 1) {
  return makeNode(Intrinsic::Fetch, DataType::Float32, {address}, 0, componentCount);
}

shader::Shader buildScalarShader(int threads = 1) {
  return {.interface = {.stage = shader::Stage::Compute,
                        .inputs = {{.name = "source", .kind = StorageKind::Buffer, .componentCount = 1}},
                        .output = {.name = "result", .kind = StorageKind::Buffer, .componentCount = 1},
                        .threads = threads}};
}

shader::Shader buildIncrementShader() {
  shader::Shader shader = buildScalarShader(4);
  shader.body = {{Kind::Store, 0, makeNode(Op::Add, DataType::Float32, {makeFetch(getThreadIndex()), makeFloat(1)}),
                  getThreadIndex()}};
  return shader;
}

auto throwsError(ErrorKind kind, const std::string& substring) {
  return testing::Throws<Error>(
      AllOf(testing::Property(&Error::kind, kind), testing::Property(&Error::what, HasSubstr(substring))));
}

class WebGpu : public testing::Test {
 protected:
  std::shared_ptr<device::Storage> createBuffer(const std::vector<float>& values) {
    auto storage = gpu_->allocate({.kind = StorageKind::Buffer, .width = std::ssize(values) / 4 + 1});
    gpu_->upload(*storage, {}, std::as_bytes(std::span(values)));
    return storage;
  }
  std::vector<float> downloadFloats(device::Storage& storage, size_t count) {
    std::vector<float> values(count);
    gpu_->download(storage, {}, std::as_writable_bytes(std::span(values)));
    return values;
  }
  std::shared_ptr<device::Program> compile(const shader::Shader& shader) {
    return gpu_->compile(test::printProgram(shader, gpu_->getCapabilities()));
  }
  std::vector<float> run(const shader::Shader& shader, const std::vector<float>& input, size_t count,
                         const std::vector<plan::Launch>& launches = {{}}) {
    const auto output = createBuffer(std::vector<float>(count));
    const auto prepared = gpu_->prepare({compile(shader), {createBuffer(input)}, output, launches});
    gpu_->run(std::array{prepared.get()}, {});
    return downloadFloats(*output, count);
  }
  std::vector<float> evaluate(const std::vector<Expr>& values) {
    shader::Shader shader = buildScalarShader();
    for (const Expr& value : values) {
      const Expr address = makeInt(static_cast<int>(shader.body.size()));
      shader.body.push_back({Kind::Store, 0, makeNode(Op::Cast, DataType::Float32, {value}), address});
    }
    return run(shader, {1}, values.size());
  }

  std::shared_ptr<device::Device> gpu_ = webgpu::openDevice({.backend = Backend::WebGpu});
  device::DeviceLock lock_{*gpu_};
};

TEST_F(WebGpu, TransfersOfAnySizeAreExactAndOrdered) {
  for (const size_t count : {1, 3, 1000, (1 << 19) + 5, 5'000'001}) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 1.0F);
    const auto storage = createBuffer(values);
    values[0] = -7;
    gpu_->upload(*storage, {}, std::as_bytes(std::span(values).first(1)));
    EXPECT_TRUE(downloadFloats(*storage, count) == values) << count;
  }
  EXPECT_EQ(gpu_->counters().liveBytes, 0);
}

TEST_F(WebGpu, ALongRunKeepsItsOrderAndCanBeTimed) {
  const auto program = compile(buildIncrementShader());
  const auto even = createBuffer({0, 1, 2, 3});
  const auto odd = createBuffer({0, 0, 0, 0});
  const auto evenToOdd = gpu_->prepare({program, {even}, odd, {{}}});
  const auto oddToEven = gpu_->prepare({program, {odd}, even, {{.flushAfter = true}}});
  std::vector<device::PreparedPass*> passes;
  for (int i = 0; i < 50; ++i) passes.insert(passes.end(), {evenToOdd.get(), oddToEven.get()});

  gpu_->run(passes, {});
  EXPECT_THAT(downloadFloats(*even, 4), ElementsAre(100, 101, 102, 103));
  std::vector<double> milliseconds(passes.size());
  gpu_->run(passes, milliseconds);
  EXPECT_THAT(downloadFloats(*even, 4), ElementsAre(200, 201, 202, 203));
  EXPECT_THAT(milliseconds, testing::Each(testing::Gt(0)));
}

TEST_F(WebGpu, EachLaunchHasItsOwnParameters) {
  shader::Shader shader = buildScalarShader();
  shader.interface.parameterCount = 5;
  const auto parameter = [](int slot) { return makeNode(Intrinsic::Parameter, DataType::Int32, {}, slot); };
  shader.body = {{Kind::Store, 0, makeNode(Op::Cast, DataType::Float32, {parameter(4)}), parameter(0)}};
  EXPECT_THAT(run(shader, {0}, 2, {{.parameters = {1, 0, 0, 0, -5}}, {.parameters = {0, 0, 0, 0, 9}}}),
              ElementsAre(9, -5));
}

TEST_F(WebGpu, ThreadsShareAnArrayAcrossABarrier) {
  shader::Shader shader = buildScalarShader(3);
  shader.sharedArrays = {{"tile", DataType::Float32, 1, 3}};
  const Expr mirrored = makeNode(Op::Sub, DataType::Int32, {makeInt(2), getThreadIndex()});
  shader.body = {{Kind::StoreShared, 0, makeFetch(getThreadIndex()), getThreadIndex()},
                 {Kind::Barrier},
                 {Kind::Store, 0, makeNode(Intrinsic::SharedLoad, DataType::Float32, {mirrored}), getThreadIndex()}};
  EXPECT_THAT(run(shader, {1, 2, 3}, 3), ElementsAre(3, 2, 1));
}

TEST_F(WebGpu, ConstantsThatWgslWouldRefuseAreComputedAtRunTime) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  constexpr auto kFloat = DataType::Float32;
  constexpr auto kInt = DataType::Int32;
  const Expr one = makeNode(Op::Cast, kInt, {makeFetch(makeInt(0))});
  const Expr alwaysFalse = makeNode(Op::Less, DataType::Bool, {one, makeInt(0)});
  const auto inUnselectedBranch = [&](const Expr& x) {
    return makeNode(Op::Select, x.type(), {alwaysFalse, x, ir::literal(x.type(), 5)});
  };
  EXPECT_THAT(
      evaluate({makeFloat(-kInfinity), makeFloat(NAN), makeFloat(-kLargest),
                makeNode(Op::Div, kFloat, {makeFloat(1), makeFloat(0)}),
                makeNode(Op::Mul, kFloat, {makeFloat(kLargest), makeFloat(2)}),
                makeNode(Op::Bitcast, kFloat, {makeInt(0x7f800000)}),
                makeNode(Op::Add, kInt, {makeInt(INT32_MAX), makeInt(1)}), makeInt(INT32_MIN),
                makeNode(Op::ShiftLeft, kInt, {makeInt(3), one}), makeNode(Op::ShiftRight, kInt, {makeInt(-8), one}),
                inUnselectedBranch(makeNode(Op::FloorDiv, kInt, {one, makeInt(0)})),
                inUnselectedBranch(makeFetch(makeInt(-1)))}),
      ElementsAre(-kInfinity, testing::IsNan(), -kLargest, kInfinity, kInfinity, kInfinity, -0x1p31F, -0x1p31F, 6, -4,
                  5, 5));
}

TEST_F(WebGpu, Float16IsRoundedToNearest) {
  shader::Shader shader = buildScalarShader();
  shader.interface.inputs[0].componentCount = shader.interface.output.componentCount = 4;
  shader.interface.output.format = TexelFormat::Bits16;
  shader.body = {{Kind::Store, 0, makeFetch(getThreadIndex(), 4), getThreadIndex()}};
  const std::vector<float> packed = run(shader, {1 + 0x1.8p-11F, -1 - 0x1p-11F, NAN, -kInfinity}, 2);
  std::swap(shader.interface.output.format, shader.interface.inputs[0].format);
  EXPECT_THAT(run(shader, packed, 4), ElementsAre(1 + 0x1p-10F, -1, testing::IsNan(), -kInfinity));
}

TEST_F(WebGpu, DeviceIsUsableAfterAValidationError) {
  const auto a = createBuffer({1, 2, 3, 4});
  const auto b = createBuffer({0, 0, 0, 0});
  const shader::Shader shader = buildIncrementShader();
  EXPECT_THAT(([&] { gpu_->prepare({gpu_->compile({shader.interface, "fn main( {"}), {a}, b, {{}}}); }),
              throwsError(ErrorKind::Device, "compile a shader"));
  EXPECT_THAT(([&] { gpu_->allocate({.kind = StorageKind::Buffer, .width = gpu_->getCapabilities().maxBufferBytes}); }),
              throwsError(ErrorKind::Unsupported, "can bind"));

  const auto readsItsOutput = gpu_->prepare({compile(shader), {a}, a, {{}}});
  gpu_->run(std::array{readsItsOutput.get()}, {});
  EXPECT_THAT([&] { downloadFloats(*a, 4); }, throwsError(ErrorKind::Device, "conflicting usages"));
  EXPECT_THAT(run(shader, {1, 2, 3, 4}, 4), ElementsAre(2, 3, 4, 5));
}

TEST_F(WebGpu, AdaptersAreSelectedByNameOrIndex) {
  const auto getRenderer = [](const std::string& adapter) {
    return webgpu::openDevice({.backend = Backend::WebGpu, .adapter = adapter})->info().renderer;
  };
  EXPECT_EQ(getRenderer("0"), gpu_->info().renderer);
  EXPECT_EQ(getRenderer(gpu_->info().renderer.substr(1, 6)), gpu_->info().renderer);
  EXPECT_THAT([&] { getRenderer("no such adapter"); }, throwsError(ErrorKind::Device, gpu_->info().renderer));
}

#ifdef TEXELRT_WGPU_LIBRARY

TEST_F(WebGpu, ALostDeviceIsAnErrorAndAnotherCanBeOpened) {
  const auto storage = createBuffer({1, 2, 3, 4});
  webgpu::getApi().DeviceDestroy(static_cast<webgpu::Device&>(*gpu_).getContext().getDevice());
  EXPECT_THAT([&] { downloadFloats(*storage, 4); }, throwsError(ErrorKind::Device, "lost"));
  EXPECT_THAT([&] { createBuffer({1}); }, throwsError(ErrorKind::Device, "lost"));

  gpu_ = webgpu::openDevice({.backend = Backend::WebGpu});
  const device::DeviceLock lock(*gpu_);
  EXPECT_THAT(run(buildIncrementShader(), {1, 2, 3, 4}, 4), ElementsAre(2, 3, 4, 5));
}

/// Runs on a separate thread, because the abort leaves its thread in Rust's panicking state.
TEST_F(WebGpu, DeviceLossDetectedInSubmitIsAnError) {
  std::thread([] {
    using webgpu::getApi;
    webgpu::Context context({});
    const webgpu::CommandEncoderHandle encoder(getApi().DeviceCreateCommandEncoder(context.getDevice(), nullptr));
    const webgpu::CommandBufferHandle commands(getApi().CommandEncoderFinish(encoder.get(), nullptr));
    getApi().DeviceDestroy(context.getDevice());
    EXPECT_THAT([&] { context.submit(commands.get()); }, throwsError(ErrorKind::Device, "lost"));
    EXPECT_TRUE(webgpu::hasThreadRecoveredFromAbort());
  }).join();
  EXPECT_THAT(run(buildIncrementShader(), {1, 2, 3, 4}, 4), ElementsAre(2, 3, 4, 5));
}

TEST(AbortGuardDeathTest, OtherAbortsStillEndTheProcess) {
  EXPECT_EXIT((webgpu::callWithAbortGuard([] {}), std::abort()), testing::KilledBySignal(SIGABRT), "");
}

#endif

}  // namespace
}  // namespace texelrt
