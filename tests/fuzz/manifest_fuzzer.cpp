// Any text is either refused with the library's error, or is a manifest whose plans the runtime can set up.
#include "base/file.h"
#include "manifest/plan_loading.h"
#include "manifest/serialization.h"
#include "manifest/validation.h"
#include "runtime/launches.h"
#include "runtime/memory/working_memory.h"
#include "texelrt/error.h"

namespace texelrt {
namespace {

void setUpPlan(const manifest::Export& contents, const manifest::StoredPlan& stored) {
  std::vector<int64_t> variables;
  for (size_t index = 0; index < contents.inputs.size(); ++index) {
    Shape shape = stored.sampleShapes[index];
    shape.resize(contents.inputs[index].shape->size());
    variables.insert(variables.end(), shape.begin(), shape.end());
    variables.push_back(contents.inputs[index].type == DataType::Int64 ? 1 : 0);
  }
  const plan::CompiledPlan plan = loadPlan(contents, variables, {&contents.outputs[0].name, 1}, contents.language);
  const ir::ExtentValues extents = ir::ExtentValues::evaluate(plan.shapeProgram, variables).value();
  std::deque<ir::Node> nodes(plan.hostTensors.size());
  for (size_t index = 0; index < nodes.size(); ++index)
    restoreNode(plan.hostTensors[index].definition, extents, index, nodes);
  for (const plan::DeviceTensor& tensor : plan.deviceTensors) texture::Layout(tensor.layout, extents).getRowCount();
  for (const plan::Kernel& kernel : plan.kernels) runtime::expandLaunches(kernel, 0, extents, plan.screenTileSide);
  runtime::WorkingMemory().fitToExtents(plan, extents, {});
}

}  // namespace
}  // namespace texelrt

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace texelrt;
  constexpr int64_t kMaxWeightBytes = 1 << 20;
  try {
    manifest::Export contents = manifest::parseManifest(asText(std::as_bytes(std::span(data, size))));
    validateExport(contents);
    if (contents.weightBytes > kMaxWeightBytes) return 0;
    const auto bytes = std::make_shared<const std::vector<char>>(contents.weightBytes);
    contents.weights = {bytes, bytes->data()};
    for (const manifest::StoredPlan& stored : contents.plans) setUpPlan(contents, stored);
  } catch (const Error&) {  // Rejecting the input is valid behavior.
  }
  return 0;
}
