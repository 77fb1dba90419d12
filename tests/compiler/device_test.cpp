// Layouts, schedules and sessions on real devices, against the host.
#include <cstring>

#include "base/fail.h"
#include "compiler/support.h"
#include "runtime/transfer.h"

namespace texelrt::test {
namespace {

using target::DeviceCapabilities;

/// Records the uploads to one storage, and reads them back by a shader's address.
class TexelRecorder : public FakeDevice {
 public:
  using FakeDevice::FakeDevice;

  void upload(device::Storage& storage, device::Region region, std::span<const std::byte> bytes) override {
    spec_ = storage.getSpec();
    components_.resize(spec_.getByteCount() / sizeof(float));
    const size_t layerSize = spec_.width * spec_.height * 4;
    const size_t componentsPerLayer = region.layerRows > 0 ? region.layerRows * region.width * 4 : SIZE_MAX;
    for (size_t i = 0; i < bytes.size() / sizeof(float); ++i)
      std::memcpy(&components_.at((region.layer + i / componentsPerLayer) * layerSize + i % componentsPerLayer),
                  &bytes[i * sizeof(float)], sizeof(float));
  }

  float readComponent(std::vector<ir::Expr> address, const ir::Expr& component) const {
    address.resize(3, 0);
    const ir::Expr texel = (address[2] * spec_.height + address[1]) * spec_.width + address[0];
    return components_.at((texel * 4 + component).asInteger().value());
  }

 private:
  texture::StorageSpec spec_;
  Floats components_;
};

TEST(Layouts, PackingReadingAndWritingAgreeOnEachElement) {
  const ir::Dims shape{3, 9, 13};
  const Tensor tensor = randomTensor(toShape(shape));
  const texture::Tiling tilings[] = {
      texture::Tiling::makeRowMajor(2, 3),
      {.components = {1, 2, 2}, .tile = {1, 2, 3}, .axisOrder = {2, 0, 1}, .width = 4},
      {.components = {1, 4, 1},
       .tile = {2, 1, 2},
       .axisOrder = {1, 0, 2},
       .rowGroupAxes = 1,
       .rowGroupAlignment = 2,
       .width = 6},
      {.components = {1, 1, 4}, .tile = {1, 3, 1}, .axisOrder = {2, 0, 1}, .width = 4, .quadLanes = {1, 1, 4}},
      {.components = {1, 1, 4},
       .tile = {1, 2, 2},
       .axisOrder = {2, 0, 1},
       .rowGroupAxes = 1,
       .width = 6,
       .quadLanes = {1, 2, 2}},
  };
  for (const texture::Tiling& tiling : tilings) {
    for (const int side : {0, 6, 2048}) {  // A buffer, a texture with layer groups, and a plain one.
      if (side == 0 && !tiling.quadLanes.empty()) continue;
      const auto recorder = std::make_shared<TexelRecorder>(DeviceCapabilities{.maxTextureSide = side});
      const texture::Layout layout(shape, tiling,
                                   side == 0 ? texture::StorageKind::Buffer : texture::StorageKind::TextureArray,
                                   texture::TexelFormat::Float32, recorder->getCapabilities());
      runtime::uploadTensor(*recorder, tensor, layout, {recorder->allocate(layout.getStorageSpecs().at(0))});
      int checkedCount = 0;
      const int64_t tilesPerGroup = layout.getTilesPerRowGroup();
      for (int64_t tile = 0; tile < layout.getRowGroupCount() * tilesPerGroup; ++tile) {
        const ir::Index threadTile = layout.unflattenTile(tile / tilesPerGroup, tile % tilesPerGroup);
        for (int i = 0; i < 16 * tiling.getLayerCount(); ++i) {
          const int quadLane = i / 4 % 4;
          const ir::Index index = layout.getElementIndex(threadTile, quadLane, i / 16, i % 4);
          std::vector<texture::TiledIndex> tiled;
          for (size_t axis = 0; axis < 3; ++axis) tiled.push_back(layout.splitIndex(axis, index[axis]));
          ASSERT_EQ(recorder->readComponent(layout.getAddress(tiled), layout.getComponent(tiled)),
                    tensor.data<float>()[flatten(index, shape).asInteger().value()]);
          checkedCount += quadLane == 0 || !tiling.quadLanes.empty() ? 1 : 0;
        }
      }
      EXPECT_GE(checkedCount, tensor.size());
    }
  }
}

class Schedules : public testing::TestWithParam<ScheduleCase> {};

TEST_P(Schedules, GiveTheHostsResults) {
  Network n;
  const std::string x = n.node("Relu", {n.conv(n.random({2, 7, 11, 13}), {20, 7, 3, 3})});
  const std::string narrow = n.conv(n.node("Add", {x, n.conv(x, {20, 1, 3, 3}, 1, 20)}), {10, 20, 1, 1}, 2);
  n.output(n.node("GlobalAveragePool", {x}));
  n.output(narrow);
  n.output(n.node("Softmax", {n.dense(n.node("Flatten", {narrow}), 420, 9)}));
  n.output(n.node("MatMul", {n.random({3, 1, 5, 37}), n.random({2, 37, 11})}));
  checkScheduleCase(GetParam(), n.build(), n.inputs);
}

void shrinkTextures(DeviceCapabilities& capabilities) {
  capabilities.maxTextureSide = 16;
  capabilities.maxTargets = 4;
}

void shrinkBuffers(DeviceCapabilities& capabilities) { capabilities.maxBufferBytes = 16384; }

// The llvmpipe profile calls texture() instead.
bool fetchesTexels(const RecordedPass& pass) { return pass.contains("texelFetch(") && !pass.contains("texture("); }

bool usesWorkgroupMemory(const RecordedPass& pass) { return pass.program.interface.sharedBytes > 0; }

// Software profiles do not split a convolution with this many outputs.
constexpr char kSplitConvolution[] = "over 3x3x7 in 2 slices";

INSTANTIATE_TEST_SUITE_P(
    AsOnGpus, Schedules,
    testing::Values(
        ScheduleCase{"glRules", Backend::Gl, makeDesktopOptions(), "quads", fetchesTexels},
        ScheduleCase{"glUniformWeights", Backend::Gl, makeDesktopOptions("uniformWeights=1,columns=2,tileWidth=3"),
                     "uniform weights"},
        ScheduleCase{"glUniformBlocks", Backend::Gl,
                     makeDesktopOptions("uniformWeights=1,targets=2", {.packing = Packing::Block2x2}),
                     "uniform weights"},
        ScheduleCase{"glSlices", Backend::Gl, makeDesktopOptions("slices=16,uniformWeights=0,targets=2"),
                     "in 16 slices"},
        ScheduleCase{"glOddTilesOfFloat16", Backend::Gl,
                     makeDesktopOptions("columns=1,tileHeight=3,tileWidth=2,textureWidth=6", {.fp16 = true}), "1x4x3x2",
                     &RecordedPass::writesFloat16},
        ScheduleCase{"glLayerGroups", Backend::Gl, makeDesktopOptions("uniformWeights=1"), "uniform weights",
                     &RecordedPass::writesSeveralLayerGroups, shrinkTextures},
        ScheduleCase{"webgpuRules", Backend::WebGpu, makeDesktopOptions(), kSplitConvolution, usesWorkgroupMemory},
        ScheduleCase{"webgpuSlicedOddTiles", Backend::WebGpu, makeDesktopOptions("slices=64,columns=1,tileWidth=3"),
                     "in 64 slices"},
        ScheduleCase{"webgpuParts",
                     Backend::WebGpu,
                     {.tuning = "targets=2"},
                     "",
                     [](const RecordedPass& pass) { return pass.contains("Part1"); },
                     shrinkBuffers},
        ScheduleCase{"glComputeRulesWithFloat16", Backend::GlCompute, makeDesktopOptions("", {.fp16 = true}),
                     kSplitConvolution,
                     [](const RecordedPass& pass) { return usesWorkgroupMemory(pass) && pass.writesFloat16(); }}),
    testing::PrintToStringParamName());

TEST(Winograd, MatchesTheDirectSumAtOddSizesThatChange) {
  Network n;
  const std::string x = n.node("Relu", {n.conv(n.input("x", {-1, 6, -1, -1}), {10, 6, 3, 3})});
  n.output(n.node("Conv", {x, n.weights({5, 10, 3, 3})}, {{"pads", Ints{0, 2, 1, 0}}}));
  for (const Backend backend : {Backend::Gl, Backend::WebGpu, Backend::GlCompute}) {
    Session session(n.build(), getSharedDevice(backend), {.poisonMemory = true, .tuning = "winograd=1"});
    for (const Shape& shape : {Shape{2, 6, 9, 14}, Shape{3, 6, 5, 3}}) {
      const Inputs inputs{{"x", randomTensor(shape, 1)}};
      expectHostResults(session, inputs, 2e-5);
      EXPECT_EQ(countPasses(session, inputs, "in tiles of 1x6x1x1x4"), 2);
    }
  }
}

TEST(Winograd, TakesShorterTilesOnATinyMap) {
  Network n;
  n.output(n.conv(n.random({1, 21, 7, 6}), {18, 21, 3, 3}));
  Session session(n.build(), getSharedDevice(Backend::Gl),
                  {.poisonMemory = true, .tuning = "winograd=1", .like = "desktop"});
  expectHostResults(session, n.inputs, 2e-6);
  EXPECT_EQ(countPasses(session, n.inputs, "4x6x8x1x18 in"), 1);
}

TEST(Winograd, ComputesALargeMapInStripsThatKeepTheirEpilogues) {
  Network n;
  const std::string x = n.random({1, 8, 182, 330});
  const std::string first = n.node("Relu", {n.node("Add", {n.conv(x, {8, 8, 3, 3}), x})});
  n.output(n.node("Add", {n.conv(first, {8, 8, 3, 3}), first}));
  Session session(n.build(), getSharedDevice(Backend::Gl),
                  {.poisonMemory = true, .tuning = "winograd=1", .like = "desktop"});
  expectHostResults(session, n.inputs, 2e-5);
  EXPECT_EQ(countPasses(session, n.inputs, "in tiles of 1x6x"), 8);
  const RunReport report = session.profile(n.inputs);
  EXPECT_EQ(std::ranges::count(report.passes, "map", &PassReport::kind), 0);
  const int64_t mapBytes = std::ssize(std::get<Tensor>(n.inputs.at(x)).bytes());
  EXPECT_LT(report.liveActivationBytes, mapBytes * 7 / 2);
}

TEST(Patches, ThatDoNotOverlapBecomeChannels) {
  Network n;
  n.output(n.node("Conv", {n.random({2, 3, 17, 23}), n.weights({14, 3, 4, 5})},
                  {{"strides", Ints{4, 5}}, {"pads", Ints{1, 0, 2, 3}}}));
  for (const Backend backend : kShaderBackends) {
    Session session(n.build(), getSharedDevice(backend), {.poisonMemory = true});
    expectHostResults(session, n.inputs, 2e-5);
    EXPECT_EQ(countPasses(session, n.inputs, "over 1x1x60"), 1);
  }
}

TEST(UniformWeights, AreRightInSlicesAndBatches) {
  Network n;
  n.output(n.conv(n.random({1, 32, 6, 7}), {12, 32, 3, 3}));
  n.output(n.node("MatMul", {n.random({3, 9, 64}), n.weights({3, 64, 10})}));
  Session session(n.build(), getSharedDevice(Backend::Gl),
                  {.poisonMemory = true, .tuning = "uniformWeights=1,slices=2,targets=2"});
  expectHostResults(session, n.inputs, 2e-5);
  EXPECT_EQ(countPasses(session, n.inputs, "in 2 slices, uniform weights"), 2);
}

/// Fails one chosen call.
class FailingDevice : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec& spec) override {
    countCall();
    return ForwardingDevice::allocate(spec);
  }
  void upload(device::Storage& storage, device::Region region, std::span<const std::byte> bytes) override {
    countCall();
    ForwardingDevice::upload(storage, region, bytes);
  }
  std::vector<std::unique_ptr<device::PreparedPass>> prepareAll(std::span<const device::Pass> passes) override {
    countCall();
    return ForwardingDevice::prepareAll(passes);
  }
  void run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) override {
    countCall();
    ForwardingDevice::run(passes, milliseconds);
  }

  int callsUntilFailure = -1;

 private:
  void countCall() {
    if (callsUntilFailure-- == 0) failDevice("an injected failure");
  }
};

class Runs : public testing::TestWithParam<Backend> {
 protected:
  const Device& device_ = getSharedDevice(GetParam());
};

TEST_P(Runs, ChangingShapesGiveTheHostsResultsAndAWarmRunCreatesNothing) {
  Session session(buildEncoderModel(), device_, {.poisonMemory = true});
  // The first shape is static, and each of the others shares its programs with the one before.
  for (const auto& [batch, length] : {std::pair{2, 9}, {3, 21}, {4, 4}, {2, 32}})
    expectHostResults(session, makeEncoderInputs(batch, length));
  const DeviceCounters before = device_.counters();
  session.run(makeEncoderInputs(2, 32));
  EXPECT_EQ(device_.counters().programsCompiled, before.programsCompiled);
  EXPECT_EQ(device_.counters().allocations, before.allocations);
}

TEST_P(Runs, TransposesOfAnySizeAreRight) {
  Network n;
  n.output(n.transpose(n.random({33, 50}), {1, 0}));
  n.output(n.transpose(n.random({2, 19, 5, 7}), {0, 2, 3, 1}));
  Session session(n.build(), device_);
  expectHostResults(session, n.inputs, 0);
}

TEST_P(Runs, KernelsThatDifferOnlyInTheirConstantsBoundsShareNoCode) {
  Network n;
  const std::string x = n.random({100});
  Ints smallIndices;
  Ints largeIndices;
  for (int64_t i = 0; i < 40; ++i) {
    smallIndices.push_back(i % 4);
    largeIndices.push_back(i * 2);
  }
  for (const Ints& indices : {smallIndices, largeIndices}) n.output(n.node("Gather", {x, n.ints(indices)}));
  Session session(n.build(), device_);
  expectHostResults(session, n.inputs, 0);
}

TEST_P(Runs, HalfPrecisionDoesNotHideAnExtremeFromArgMax) {
  Network n;
  n.output(n.node("ArgMax", {n.random({1100, 5, 3})}, {{"axis", int64_t{1}}}));
  Session session(n.build(), device_, {.fp16 = true, .fuse = false});
  expectHostResults(session, n.inputs);
}

TEST_P(Runs, AHostTableFollowsTheInputsThatShapedIt) {
  ModelBuilder b;
  b.output(b.node("MelWeightMatrix", {b.scalar<int64_t>(4), b.scalar<int64_t>(64), b.input("rate", {}, DataType::Int64),
                                      b.scalar(0.F), b.scalar(4000.F)}));
  Session session(b.build(), device_);
  for (const int64_t rate : {8000, 16000}) expectHostResults(session, {{"rate", makeScalar(rate)}});
}

TEST_P(Runs, AFailureAtAnyStepLeavesTheSessionUsable) {
  Network n;
  n.output(n.dense(n.random({3, 5}), 5, 6));
  const auto failing = std::make_shared<FailingDevice>(device_.driver());
  for (int step = 0;; ++step) {
    Session session(n.build(), Device(failing));
    failing->callsUntilFailure = step;
    try {
      session.run(n.inputs);
      EXPECT_GT(step, 5);
      break;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("an injected failure"));
    }
    expectHostResults(session, n.inputs);
  }
}

// The tensor spans several layer groups or buffers. Its size is static in the producer and dynamic in the consumer.
TEST_P(Runs, ALargeTensorOnTheDeviceFeedsAnotherSession) {
  const Device small(std::make_shared<RecordingDevice>(device_, [](DeviceCapabilities& capabilities) {
    shrinkTextures(capabilities);
    capabilities.maxBufferBytes = 4096;
  }));
  ModelBuilder b;
  const std::string name = b.output(b.node("Neg", {b.input("x", {-1})}));
  Session producer(b.build(), small);
  Session consumer(b.build(), small);
  consumer.run({{"x", randomTensor({1000})}});
  const Tensor x = randomTensor({2500});
  const DeviceTensor negated = producer.run({{"x", x}}, {.onDevice = {name}}).onDevice[0];
  EXPECT_TRUE(isClose(consumer.run({{"x", negated}})[0], x, {0, 0}));
}

INSTANTIATE_TEST_SUITE_P(Devices, Runs, testing::ValuesIn(kShaderBackends), formatBackendName);

}  // namespace
}  // namespace texelrt::test
