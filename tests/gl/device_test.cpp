// The device and the GLSL printer, without the compiler.
#include "backends/device.h"

#include <sys/stat.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <thread>

#include "backends/gl/api.h"
#include "backends/gl/open.h"
#include "backends/gl/program_cache.h"
#include "gl/support.h"
#include "support/shader_builder.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

using ir::Expr;
using ir::Op;
using shader::Intrinsic;
using test::makeBuiltin;
using test::makeInt;
using test::makeNode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using texture::StorageKind;
using texture::TexelFormat;
using Kind = shader::Statement::Kind;

constexpr DataType kFloat = DataType::Float32;
constexpr DataType kInt = DataType::Int32;

template <class Operation>
Expr makeVec4(Operation operation, std::vector<Expr> args, int slot = 0) {
  return makeNode(operation, kFloat, std::move(args), slot, 4);
}
Expr fetchAtFragment(const Expr& layer = makeInt(0)) {
  return makeVec4(Intrinsic::Fetch,
                  {makeBuiltin(shader::Builtin::FragmentX), makeBuiltin(shader::Builtin::FragmentY), layer});
}

std::vector<float> makeSequence(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

/// A device with helper methods. Floats are stored as Bits32, which every context can render to.
struct DeviceHarness {
  explicit DeviceHarness(DeviceOptions options) {
    options.cacheDir = options.cacheDir.value_or("");
    gpu = openDevice(options);
  }

  static shader::Shader buildCopyShader(TexelFormat from = TexelFormat::Bits32, TexelFormat to = TexelFormat::Bits32) {
    return {.interface = {.inputs = {{.name = "source", .format = from}}, .output = {.name = "result", .format = to}},
            .body = {{Kind::Store, 0, fetchAtFragment()}}};
  }
  std::shared_ptr<device::Storage> createStorage(const texture::StorageSpec& spec,
                                                 const std::vector<float>& values) const {
    const device::DeviceLock lock(*gpu);
    auto storage = gpu->allocate(spec);
    gpu->upload(*storage, {spec.width}, std::as_bytes(std::span(values)));
    return storage;
  }
  std::shared_ptr<device::Storage> createTexture(int width, int height, int layers,
                                                 const std::vector<float>& values = {}) const {
    return createStorage({StorageKind::TextureArray, TexelFormat::Bits32, width, height, layers}, values);
  }
  std::vector<float> downloadFloats(device::Storage& storage, size_t count, int layer = 0) const {
    const device::DeviceLock lock(*gpu);
    std::vector<float> values(count);
    gpu->download(storage, {storage.getSpec().width, layer}, std::as_writable_bytes(std::span(values)));
    return values;
  }
  void run(const shader::Shader& shader, device::Pass pass, std::span<double> milliseconds = {}) const {
    const device::DeviceLock lock(*gpu);
    pass.program = gpu->compile(test::printProgram(shader, gpu->getCapabilities()));
    const auto prepared = gpu->prepare(pass);
    gpu->run(std::array{prepared.get()}, milliseconds);
  }
  bool runCopyPass() const {
    const auto output = createTexture(1, 1, 1);
    run(buildCopyShader(), {{}, {createTexture(1, 1, 1, makeSequence(4))}, output, {{}}});
    return downloadFloats(*output, 4) == makeSequence(4);
  }

  std::shared_ptr<device::Device> gpu;
};

class GlDeviceTest : public ::testing::TestWithParam<ContextVariant>, public DeviceHarness {
 protected:
  GlDeviceTest() : DeviceHarness(GetParam().options) {}
};

INSTANTIATE_TEST_SUITE_P(Contexts, GlDeviceTest, ::testing::ValuesIn(listContextVariants()), getVariantName);

TEST_P(GlDeviceTest, TransfersMayEndMidRow) {
  for (const size_t count : {1, 3, 4, 28, 31, 7 * 4 * 900, 7 * 4 * 900 + 5}) {
    EXPECT_TRUE(downloadFloats(*createTexture(7, 1000, 2, makeSequence(count)), count) == makeSequence(count)) << count;
  }
  EXPECT_EQ(gpu->counters().liveBytes, 0);
}

TEST_P(GlDeviceTest, SamplingIsExactAtMaximumWidth) {
  const int width = gpu->getCapabilities().maxTextureSide - 3;
  const std::vector<float> values = makeSequence(size_t{4} * width * 3);
  for (const bool sample : {false, true}) {
    shader::Shader shader = buildCopyShader();
    shader.sampleTextures = sample;
    const auto output = createTexture(width, 3, 1);
    run(shader, {{}, {createTexture(width, 3, 1, values)}, output, {{.width = width, .height = 3}}});
    EXPECT_TRUE(downloadFloats(*output, values.size()) == values) << sample;
  }
}

TEST_P(GlDeviceTest, LaunchesHaveTheirOwnLayersRowsBlockRangesAndParameters) {
  const int64_t stride = gpu->getCapabilities().uniformOffsetAlignment;
  const Expr parameter = makeNode(Op::Cast, kFloat, {makeNode(Intrinsic::Parameter, kInt, {}, 1)});
  const shader::Shader shader{
      .interface = {.inputs = {{.name = "weights", .kind = StorageKind::UniformBlock, .blockTexels = 1}},
                    .output = {.name = "result", .format = TexelFormat::Bits32},
                    .targets = 2,
                    .parameterCount = 2},
      .body = {{Kind::Store, 0, makeVec4(Intrinsic::Fetch, {makeInt(0)})},
               {Kind::Store, 1, makeVec4(Intrinsic::Vector, {parameter})}}};
  const auto block =
      createStorage({.kind = StorageKind::UniformBlock, .width = stride / 16 + 1}, makeSequence(stride / 4 + 4));
  const auto output = createTexture(1, 2, 4);
  std::array<double, 1> milliseconds{};
  run(shader,
      {{},
       {block},
       output,
       {{.firstLayer = 2, .y = 1, .parameters = {0, 7}},
        {.firstLayer = 2, .y = 0, .blockOffset = stride, .parameters = {0, -8}, .flushAfter = true}}},
      milliseconds);
  const auto secondRangeOffset = static_cast<float>(stride) / 4;
  EXPECT_THAT(downloadFloats(*output, 8, 2), ElementsAre(secondRangeOffset + 1, secondRangeOffset + 2,
                                                         secondRangeOffset + 3, secondRangeOffset + 4, 1, 2, 3, 4));
  EXPECT_THAT(downloadFloats(*output, 8, 3), ElementsAre(-8, -8, -8, -8, 7, 7, 7, 7));
  EXPECT_GT(milliseconds[0], 0);
}

// The first pass is slow, so on llvmpipe its read of `reused` is still queued ahead of the write when the download
// starts. The third pass unbinds `reused`; the driver always waits for the bound framebuffer.
TEST_P(GlDeviceTest, DownloadWaitsForAWriteQueuedBehindARead) {
  constexpr int kSide = 256;
  const device::DeviceLock lock(*gpu);
  const auto program = gpu->compile(test::printProgram(buildCopyShader(), gpu->getCapabilities()));
  const auto reused = createTexture(kSide, kSide, 1);
  const auto source = createTexture(1, 1, 1, makeSequence(4));
  const std::vector<plan::Launch> slowLaunches(20, {.width = kSide, .height = kSide});
  const auto slowRead = gpu->prepare({program, {reused}, createTexture(kSide, kSide, 1), slowLaunches});
  const auto write = gpu->prepare({program, {source}, reused, {{}}});
  const auto unrelated = gpu->prepare({program, {source}, createTexture(1, 1, 1), {{}}});
  for (int iteration = 0; iteration < 10; ++iteration) {
    constexpr std::array<float, 4> kStaleTexel = {-1, -1, -1, -1};
    gpu->upload(*reused, {}, std::as_bytes(std::span(kStaleTexel)));
    gpu->run(std::array{slowRead.get(), write.get(), unrelated.get()}, {});
    EXPECT_EQ(downloadFloats(*reused, 4), makeSequence(4)) << "iteration " << iteration;
  }
}

TEST_P(GlDeviceTest, Float16RoundTripsInEveryFormat) {
  const std::vector<float> values = {1 + 0x1p-10F, -65504, 0x1p-14F, -INFINITY, 0, 0.25, -3, NAN};
  for (const TexelFormat format : {TexelFormat::Float16, TexelFormat::Bits16}) {
    const auto halves = createStorage({.format = format, .width = 2}, {});
    const auto output = createTexture(2, 1, 1);
    run(buildCopyShader(TexelFormat::Bits32, format), {{}, {createTexture(2, 1, 1, values)}, halves, {{.width = 2}}});
    run(buildCopyShader(format), {{}, {halves}, output, {{.width = 2}}});
    EXPECT_THAT(downloadFloats(*output, 8), ::testing::Pointwise(::testing::NanSensitiveFloatEq(), values));
  }
}

TEST_P(GlDeviceTest, PrinterPreservesPrecedenceAndSemantics) {
  const auto getComponent = [](int index) {
    return makeNode(Intrinsic::Component, kFloat, {fetchAtFragment(), makeInt(index)});
  };
  const auto makeFloatNode = [](Op op, std::vector<Expr> args) { return makeNode(op, kFloat, std::move(args)); };
  const Expr three = makeNode(Op::Cast, kInt, {getComponent(2)});
  const Expr linear = ir::make(
      {.op = Op::Linear,
       .type = DataType::Int64,
       .args = {makeNode(Op::FloorDiv, kInt, {three, makeInt(2)}), makeNode(Op::BitOr, kInt, {three, makeInt(4)})},
       .value = {.integer = -1},
       .coefficients = {-5, 1}});
  const Expr isSmall = makeNode(Op::Less, DataType::Bool, {getComponent(0), getComponent(2)});
  shader::Shader shader = buildCopyShader();
  shader.interface.targets = 2;
  shader.body = {
      {.text = "a line break \n and a backslash stay in the comment \\"},
      {Kind::Store, 0,
       makeVec4(
           Intrinsic::Vector,
           {makeFloatNode(Op::Sub, {getComponent(0), makeFloatNode(Op::Sub, {getComponent(1), getComponent(3)})}),
            makeFloatNode(Op::Div, {getComponent(3), makeFloatNode(Op::Mul, {getComponent(1), getComponent(1)})}),
            makeFloatNode(Op::Neg, {makeFloatNode(Op::Neg, {getComponent(2)})}), makeFloatNode(Op::Cast, {linear})})},
      {Kind::Store, 1,
       makeVec4(Op::Min, {makeVec4(Op::Select, {isSmall, makeVec4(Intrinsic::Swizzle, {fetchAtFragment()}, 0b00011011),
                                                fetchAtFragment()}),
                          makeVec4(Intrinsic::Vector, {9.0, 9.0, 9.0, ir::lowest(kFloat)})})}};
  const auto output = createTexture(1, 1, 2);
  run(shader, {{}, {createTexture(1, 1, 1, makeSequence(4))}, output, {{}}});
  EXPECT_THAT(downloadFloats(*output, 4, 0), ElementsAre(3, 1, 3, 1));
  EXPECT_THAT(downloadFloats(*output, 4, 1), ElementsAre(4, 3, 2, -INFINITY));
}

TEST_P(GlDeviceTest, DeviceIsUsableAfterAnError) {
  const target::DeviceCapabilities& capabilities = gpu->getCapabilities();
  // Some drivers allocate lazily, at first use.
  const auto allocateOversizedTexture = [&] {
    downloadFloats(*createTexture(capabilities.maxTextureSide, capabilities.maxTextureSide, capabilities.maxLayers), 4,
                   0);
  };
  EXPECT_THAT(allocateOversizedTexture, throwsError(ErrorKind::Device, "out of memory"));
  const auto compileInvalidSource = [&] {
    const device::DeviceLock lock(*gpu);
    gpu->prepare({gpu->compile({buildCopyShader().interface, "invalid GLSL"}),
                  {createTexture(1, 1, 1)},
                  createTexture(1, 1, 1),
                  {{}}});
  };
  EXPECT_THAT(compileInvalidSource, throwsError(ErrorKind::Device, "failed to compile or link a shader"));
  EXPECT_TRUE(runCopyPass());
}

TEST_P(GlDeviceTest, ConcurrentCallsAreSerialized) {
  const auto runCopyPasses = [this] {
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(runCopyPass());
  };
  const std::jthread other(runCopyPasses);
  runCopyPasses();
}

class AdoptedGlDevice : public test::OffscreenTest {};

// As in DownloadWaitsForAWriteQueuedBehindARead, but the caller owns the texture and reads it back itself.
TEST_F(AdoptedGlDevice, AnOutputTextureIsCompleteWhenTheCallerReadsItBack) {
  constexpr int kSide = 256;
  const Api gl(procLoader());
  Texture texture{.width = kSide, .height = kSide};
  gl.GenTextures(1, &texture.name);
  gl.BindTexture(GL_TEXTURE_2D, texture.name);
  gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, kSide, kSide, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
  GLuint readFramebuffer = 0;
  gl.GenFramebuffers(1, &readFramebuffer);
  gl.BindFramebuffer(GL_READ_FRAMEBUFFER, readFramebuffer);
  gl.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);

  const std::shared_ptr<device::Device> gpu = adoptDevice(procLoader(), {.cacheDir = ""});
  const auto compile = [&](const shader::Shader& shader) {
    return gpu->compile(test::printProgram(shader, gpu->getCapabilities()));
  };
  const shader::Shader readShader{.interface = {.inputs = {{.name = "source", .kind = StorageKind::CallerTexture}},
                                                .output = {.name = "result", .format = TexelFormat::Bits32}},
                                  .body = {{Kind::Store, 0,
                                            makeVec4(Intrinsic::Fetch, {makeBuiltin(shader::Builtin::FragmentX),
                                                                        makeBuiltin(shader::Builtin::FragmentY)})}}};
  const shader::Shader writeShader{.interface = {.output = {.name = "result", .kind = StorageKind::CallerTexture}},
                                   .body = {{Kind::Store, 0, makeVec4(Intrinsic::Vector, {1.0})}}};
  std::vector<std::unique_ptr<device::PreparedPass>> passes;
  {
    const device::DeviceLock lock(*gpu);
    const auto borrowed = gpu->borrow(texture);
    const auto scratch = gpu->allocate({.format = TexelFormat::Bits32, .width = kSide, .height = kSide});
    const std::vector<plan::Launch> slowLaunches(20, {.width = kSide, .height = kSide});
    passes.push_back(gpu->prepare({compile(readShader), {borrowed}, scratch, slowLaunches}));
    passes.push_back(gpu->prepare({compile(writeShader), {}, borrowed, {{}}}));
  }
  for (int iteration = 0; iteration < 10; ++iteration) {
    std::array<uint8_t, 4> texel{};
    gl.TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, texel.data());
    {
      const device::DeviceLock lock(*gpu);
      gpu->run(std::array{passes[0].get(), passes[1].get()}, {});
    }
    gl.Clear(GL_COLOR_BUFFER_BIT);
    gl.ReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, texel.data());
    EXPECT_EQ(texel[0], 255) << "iteration " << iteration;
  }
}

TEST(GlCompute, SharedMemoryWorksAndOutOfBoundsLoadsAreSafe) {
  const Expr thread = makeBuiltin(shader::Builtin::Thread);
  const shader::Shader shader{
      .interface = {.stage = shader::Stage::Compute,
                    .inputs = {{.name = "source", .kind = StorageKind::Buffer, .componentCount = 1}},
                    .output = {.name = "result", .kind = StorageKind::Buffer, .componentCount = 1},
                    .threads = 4,
                    .sharedBytes = 16},
      .sharedArrays = {{"tile", kFloat, 1, 4}},
      .body = {
          {Kind::Store, 0, makeNode(Intrinsic::Fetch, kFloat, {makeNode(Op::Mul, kInt, {thread, makeInt(-(1 << 26))})}),
           makeNode(Op::Add, kInt, {thread, makeInt(4)})},
          {Kind::StoreShared, 0, makeNode(Intrinsic::Fetch, kFloat, {thread}), thread},
          {Kind::Barrier},
          {Kind::Store, 0, makeNode(Intrinsic::SharedLoad, kFloat, {makeNode(Op::Sub, kInt, {makeInt(3), thread})}),
           thread}}};
  for (const GlApi api : {GlApi::Es, GlApi::Desktop}) {
    const DeviceHarness harness({.backend = Backend::GlCompute, .api = api});
    const auto output = harness.createStorage({.kind = StorageKind::Buffer, .width = 2}, {});
    harness.run(shader, {{}, {harness.createStorage({.kind = StorageKind::Buffer}, makeSequence(4))}, output, {{}}});
    EXPECT_THAT(harness.downloadFloats(*output, 4), ElementsAre(4, 3, 2, 1));
  }
}

TEST(GlLimits, TheMinimumIsEnforcedOnADriverThatOffersMore) {
  const DeviceHarness harness({.limits = Limits::Es3Minimum});
  const auto expectRefused = [&](const shader::Shader& shader, const std::string& substring) {
    EXPECT_THAT(([&] { harness.run(shader, {}); }), throwsError(ErrorKind::Device, substring));
  };
  EXPECT_THAT(([&] { harness.createTexture(2049, 1, 1); }), throwsError(ErrorKind::Device, "2048"));
  EXPECT_THAT(([&] { harness.createTexture(1, 1, 257); }), throwsError(ErrorKind::Device, "256"));
  expectRefused(DeviceHarness::buildCopyShader(TexelFormat::Bits32, TexelFormat::Float32), "float textures");
  expectRefused({.interface = {.targets = 5}}, "render targets");
  expectRefused({.interface = {.inputs = std::vector<shader::Binding>(17)}}, "inputs");
  expectRefused({.interface = {.inputs = {{.kind = StorageKind::UniformBlock, .blockTexels = 1025}}}}, "16384");
  EXPECT_TRUE(harness.runCopyPass());
}

TEST(GlAdapters, AreSelectedByNameOrIndex) {
  const auto getRenderer = [](const std::string& adapter) {
    return DeviceHarness({.adapter = adapter}).gpu->info().renderer;
  };
  const std::string first = getRenderer("0");
  EXPECT_EQ(getRenderer(first.substr(1, 6)), first);
  EXPECT_THAT([&] { getRenderer("no such adapter"); }, throwsError(ErrorKind::Device, "0: " + first));
}

TEST(GlProgramCache, ReusesValidEntriesAndReplacesCorruptOnes) {
  const TemporaryDirectory directory;
  // At these limits the device compiles no probe of its own.
  const auto runAndGetInode = [&] {
    EXPECT_TRUE(
        DeviceHarness({.context = ContextKind::Angle, .limits = Limits::Es3Minimum, .cacheDir = directory.getPath()})
            .runCopyPass());
    struct stat status{};
    EXPECT_EQ(stat(directory.listFiles().at(0).c_str(), &status), 0);
    return status.st_ino;
  };
  const ino_t firstInode = runAndGetInode();
  EXPECT_EQ(runAndGetInode(), firstInode);

  const std::filesystem::path file = directory.listFiles().at(0);
  std::fstream(file).seekp(-100, std::ios::end) << "damage";
  const ino_t rewrittenInode = runAndGetInode();
  EXPECT_NE(rewrittenInode, firstInode);
  std::filesystem::resize_file(file, 10);
  EXPECT_NE(runAndGetInode(), rewrittenInode);
  EXPECT_EQ(directory.listFiles().size(), 1);

  EXPECT_TRUE(DeviceHarness({.cacheDir = file / "not a directory"}).runCopyPass());
}

TEST(GlProgramCache, EvictsToCapacityAndKeepsUnrelatedFiles) {
  const TemporaryDirectory directory;
  std::ofstream(directory.getPath() + "/notes.txt") << std::string(50'000, 'x');
  ProgramCache cache(directory.getPath(), "driver", 10'000);
  for (int i = 0; i < 100; ++i) cache.store(std::to_string(i), {1, std::string(1000, 'b')});
  EXPECT_THAT(directory.listFiles().size(), ::testing::AllOf(::testing::Gt(5), ::testing::Le(10)));
  EXPECT_TRUE(std::filesystem::exists(directory.getPath() + "/notes.txt"));

  cache.store("last", {1, "binary"});
  EXPECT_TRUE(cache.load("last").has_value());
  EXPECT_FALSE(ProgramCache(directory.getPath(), "newer driver").load("last").has_value());
}

TEST(GlProgramCache, ConcurrentWritersNeverExposeAPartialFile) {
  const TemporaryDirectory directory;
  const auto storeAndLoad = [&](char filler) {
    ProgramCache cache(directory.getPath(), "driver");
    for (int i = 0; i < 100; ++i) {
      cache.store("source", {1, std::string(100'000, filler)});
      EXPECT_EQ(cache.load("source").value_or(ProgramBinary{}).bytes.size(), 100'000);
    }
  };
  const std::jthread other(storeAndLoad, 'a');
  storeAndLoad('b');
}

}  // namespace
}  // namespace texelrt::gl
