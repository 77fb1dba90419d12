// Random graphs must match the host interpreter on every device and under every option.
// TEXELRT_SEEDS="FIRST END" selects other seeds.
#include "ops/random_graph.h"

#include <cstdlib>
#include <sstream>

namespace texelrt::test {
namespace {

struct Configuration {
  std::string name;
  DeviceOptions device;
  SessionOptions session;
  bool hasDynamicShapes = false;
};

/// A dimension becomes dynamic once a session has seen two sizes for it, even in a run that failed.
void makeShapesDynamic(Session& session, const Inputs& inputs) {
  Inputs others;
  for (const auto& [name, input] : inputs) {
    Shape shape = std::get<Tensor>(input).shape();
    for (int64_t& extent : shape) extent += 3;
    others[name] = Tensor(DataType::Float32, shape);
  }
  try {
    session.run(others);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::Invalid) << error.what();
  }
}

void PrintTo(const Configuration& configuration, std::ostream* out) {
  *out << configuration.name;
}  // NOLINT: GoogleTest's name

class RandomGraphs : public testing::TestWithParam<Configuration> {};

TEST_P(RandomGraphs, AgreeWithTheHost) {
  uint32_t first = 0;
  uint32_t end = 20;
  if (const char* seeds = std::getenv("TEXELRT_SEEDS")) std::istringstream(seeds) >> first >> end;
  DeviceOptions deviceOptions = GetParam().device;
  deviceOptions.cacheDir = "";
  const Device device(deviceOptions);
  SessionOptions options = GetParam().session;
  options.poisonMemory = true;
  for (uint32_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomGraph graph = generateRandomGraph(seed, 8);
    Session reference(graph.model, getSharedDevice(Backend::Cpu));
    Session session(graph.model, device, options);
    if (GetParam().hasDynamicShapes) makeShapesDynamic(session, graph.runs[0]);
    for (const Inputs& inputs : graph.runs) {
      const std::vector<Tensor> expected = reference.run(inputs);
      std::vector<Tensor> actual;
      EXPECT_NO_THROW(actual = session.run(inputs));
      for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(isClose(actual[i], expected[i])) << "output " << i;
    }
    EXPECT_THAT(session.profile(graph.runs.back()).hostNodes, testing::IsEmpty());
  }
}

INSTANTIATE_TEST_SUITE_P(
    Devices, RandomGraphs,
    testing::Values(Configuration{"gl", {}, {}}, Configuration{"glDynamic", {}, {}, true},
                    Configuration{"webgpuDynamic", {.backend = Backend::WebGpu}, {}, true},
                    Configuration{"glAsGpu", {.api = GlApi::Desktop}, {.like = "desktop"}},
                    Configuration{"glAsGpuDynamic", {.api = GlApi::Desktop}, {.like = "desktop"}, true},
                    Configuration{"glUnfused", {}, {.fuse = false}},
                    Configuration{
                        "glBlocksAtMinimumLimits", {.limits = Limits::Es3Minimum}, {.packing = Packing::Block2x2}},
                    Configuration{"glCompute", {.backend = Backend::GlCompute}, {}},
                    Configuration{"webgpu", {.backend = Backend::WebGpu}, {}},
                    Configuration{"webgpuUnfused", {.backend = Backend::WebGpu}, {.fuse = false}}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace texelrt::test
