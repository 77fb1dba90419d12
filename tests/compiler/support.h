// Devices and models that the compiler's tests share.
#pragma once

#include "ops/support.h"
#include "support/recording_device.h"

namespace texelrt::test {

inline constexpr Backend kShaderBackends[] = {Backend::Gl, Backend::WebGpu, Backend::GlCompute};

inline constexpr target::DeviceCapabilities kFragmentGpu{.stage = target::ShaderStage::Fragment,
                                                         .usesHostMemory = false,
                                                         .maxTextureSide = 16384,
                                                         .maxTargets = 8,
                                                         .maxUniformBlockBytes = 65536,
                                                         .rendersFloat32 = true,
                                                         .rendersFloat16 = true};
inline constexpr target::DeviceCapabilities kComputeGpu{.stage = target::ShaderStage::Compute,
                                                        .language = target::ShaderLanguage::Wgsl,
                                                        .usesHostMemory = false,
                                                        .maxInputs = 7,
                                                        .maxThreads = 256};

/// Counts calls but runs nothing, so that plans can be examined quickly and are the same on every machine.
/// Downloads return zeros.
class FakeDevice : public device::Device {
 public:
  explicit FakeDevice(const target::DeviceCapabilities& capabilities, std::string_view profile = "desktop") {
    capabilities_ = capabilities;
    profile_ = &target::findProfile(profile);
  }

  std::shared_ptr<device::Program> compile(const plan::Program&) override {
    ++counters().programsCompiled;
    return std::make_shared<device::Program>();
  }
  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec& spec) override {
    ++counters().allocations;
    counters().liveBytes += spec.getByteCount();
    return {new device::Storage(spec), [self = shared_from_this()](device::Storage* storage) {
              self->counters().liveBytes -= storage->getSpec().getByteCount();
              delete storage;
            }};
  }
  void upload(device::Storage&, device::Region, std::span<const std::byte> bytes) override {
    counters().uploadedBytes += std::ssize(bytes);
  }
  void download(device::Storage&, device::Region, std::span<std::byte> bytes) override {
    std::ranges::fill(bytes, std::byte{0});
  }
  std::unique_ptr<device::PreparedPass> prepare(const device::Pass&) override {
    return std::make_unique<device::PreparedPass>();
  }
  void run(std::span<device::PreparedPass* const>, std::span<double>) override {}
};

/// Also fails if the session computes a node on the host, since the reference would then be compared with itself.
inline void expectHostResults(Session& session, const Inputs& inputs, double relativeError = 2e-5) {
  const std::vector<Tensor> expected = Session(session.model(), getSharedDevice(Backend::Cpu)).run(inputs);
  const std::vector<Tensor> actual = session.run(inputs);
  for (size_t i = 0; i < actual.size(); ++i)
    EXPECT_TRUE(isClose(actual[i], expected[i], {.relativeL2 = relativeError})) << session.model().outputs()[i].name;
  EXPECT_THAT(session.profile(inputs).hostNodes, testing::IsEmpty());
}

inline size_t countPasses(Session& session, const Inputs& inputs, std::string_view schedule) {
  return std::ranges::count_if(session.profile(inputs).passes,
                               [&](const PassReport& pass) { return pass.schedule.contains(schedule); });
}

/// Session options and device limits, and how to recognize a pass on which they took effect.
struct ScheduleCase {
  std::string name;
  Backend backend;
  SessionOptions options;
  std::string expectedSchedule;                               ///< A substring of one pass's schedule,
  std::function<bool(const RecordedPass&)> isExpectedPass{};  ///< and a predicate that one pass satisfies.
  CapabilityLimiter limitCapabilities{};
};

inline void PrintTo(const ScheduleCase& scheduleCase, std::ostream* out) { *out << scheduleCase.name; }

inline void checkScheduleCase(const ScheduleCase& scheduleCase, const Model& model, const Inputs& inputs) {
  SessionOptions options = scheduleCase.options;
  options.poisonMemory = true;
  const auto device =
      std::make_shared<RecordingDevice>(getSharedDevice(scheduleCase.backend), scheduleCase.limitCapabilities);
  Session session(model, Device(device), options);
  expectHostResults(session, inputs, options.fp16 ? 2e-2 : 2e-5);
  EXPECT_GT(countPasses(session, inputs, scheduleCase.expectedSchedule), 0);
  if (!scheduleCase.isExpectedPass) return;
  EXPECT_THAT(device->getPasses(), testing::Contains(testing::Truly(scheduleCase.isExpectedPass)));
}

inline SessionOptions makeDesktopOptions(const std::string& tuning = "", SessionOptions options = {}) {
  options.tuning = tuning;
  options.like = "desktop";
  return options;
}

/// A ModelBuilder that also generates weights and inputs.
class Network : public ModelBuilder {
 public:
  std::string random(const Shape& shape) {
    const std::string name = "x" + std::to_string(inputs.size());
    inputs[name] = randomTensor(shape, ++seed_);
    return input(name, shape);
  }
  std::string weights(const Shape& shape, float low = -1) { return constant(randomTensor(shape, ++seed_, low)); }

  /// With a bias, and padded so that a stride of 1 keeps the size.
  std::string conv(const std::string& x, const Shape& kernel, int64_t stride = 1, int64_t group = 1) {
    return node("Conv", {x, weights(kernel), weights({kernel[0]})},
                {{"pads", Ints(4, kernel[2] / 2)}, {"strides", Ints(2, stride)}, {"group", group}});
  }
  std::string dense(const std::string& x, int64_t inputWidth, int64_t outputWidth) {
    return node("Add", {node("MatMul", {x, weights({inputWidth, outputWidth})}), weights({outputWidth})});
  }
  std::string layerNorm(const std::string& x, int64_t width) {
    return node("LayerNormalization", {x, weights({width}), weights({width})});
  }
  std::string transpose(const std::string& x, const Ints& order) { return node("Transpose", {x}, {{"perm", order}}); }

  Inputs inputs;

 private:
  uint32_t seed_ = 0;
};

/// The passes of the network whose output `define` returns.
inline std::vector<PassReport> compilePasses(const std::function<std::string(Network&)>& define,
                                             const target::DeviceCapabilities& capabilities,
                                             const SessionOptions& options = {}) {
  Network network;
  network.output(define(network));
  return Session(network.build(), Device(std::make_shared<FakeDevice>(capabilities)), options)
      .profile(network.inputs)
      .passes;
}

/// One transformer layer over token ids and a mask with dynamic batch size and length, with shapes computed as
/// exporters do.
inline Model buildEncoderModel() {
  constexpr int64_t kWidth = 32;
  Network n;
  const std::string ids = n.input("ids", {-1, -1}, DataType::Int64);
  const std::string mask = n.node("Cast", {n.input("mask", {-1, -1}, DataType::Int64)}, {{"to", int64_t{1}}});
  const std::string shape = n.node("Shape", {ids});
  const std::string length = n.node("Slice", {shape, n.ints({1}), n.ints({2})});
  const auto reshape = [&](const std::string& x, const Ints& last) {
    return n.node("Reshape", {x, n.node("Concat", {shape, n.ints(last)}, {{"axis", int64_t{0}}})});
  };
  const std::string positions = n.node("Slice", {n.weights({256, kWidth}), n.ints({0}), length});
  const std::string x =
      n.layerNorm(n.node("Add", {n.node("Gather", {n.weights({50, kWidth}), ids}), positions}), kWidth);
  const auto projectHeads = [&](const Ints& order) {
    return n.transpose(reshape(n.dense(x, kWidth, kWidth), {4, 8}), order);
  };
  const std::string scores =
      n.node("Div", {n.node("MatMul", {projectHeads({0, 2, 1, 3}), projectHeads({0, 2, 3, 1})}), n.scalar(30.F)});
  const std::string maskBias = n.node("Mul", {n.node("Sub", {mask, n.scalar(1.F)}), n.scalar(1e4F)});
  const std::string probabilities =
      n.node("Softmax", {n.node("Add", {scores, n.node("Unsqueeze", {maskBias, n.ints({1, 2})})})});
  const std::string attended =
      reshape(n.transpose(n.node("MatMul", {probabilities, projectHeads({0, 2, 1, 3})}), {0, 2, 1, 3}), {kWidth});
  n.output(n.layerNorm(n.node("Add", {x, n.node("Gelu", {n.dense(attended, kWidth, kWidth)})}), kWidth));
  return n.build();
}

inline Inputs makeEncoderInputs(int64_t batch, int64_t length) {
  Ints ids;
  Ints mask;
  for (int64_t i = 0; i < batch * length; ++i) {
    ids.push_back((i * 7 + 3) % 50);
    mask.push_back(i % 5 == 4 ? 0 : 1);
  }
  return {{"ids", Tensor({batch, length}, ids)}, {"mask", Tensor({batch, length}, mask)}};
}

}  // namespace texelrt::test
