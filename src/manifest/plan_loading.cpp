#include "manifest/plan_loading.h"

#include <fmt/format.h>

#include "base/data_type.h"
#include "base/fail.h"

namespace texelrt::manifest {
namespace {

[[noreturn]] void failWithoutPlan(const Export& contents, std::span<const int64_t> variables) {
  constexpr size_t kMaxListedInputs = 6;
  std::vector<std::string> inputs;
  for (const ValueInfo& input : std::span(contents.inputs).first(std::min(kMaxListedInputs, contents.inputs.size()))) {
    const size_t rank = input.shape->size();
    inputs.push_back(
        fmt::format("'{}' of shape {}", input.name, toString(Shape(variables.begin(), variables.begin() + rank))));
    if (input.type == DataType::Int64)
      inputs.back() +=
          variables[rank] > 0 ? fmt::format(" with magnitudes up to {}", variables[rank]) : " with 64-bit values";
    variables = variables.subspan(rank + 1);
  }
  failInvalid(
      "the export has no plan for {}{}; export the model again with these sizes in --shape, or these inputs in -i",
      fmt::join(inputs, ", "), variables.empty() ? "" : ", ...");
}

// GLSL ES 3.00 is a subset of desktop GLSL, apart from its version directive.
std::string convertToDesktopGlsl(std::string source) {
  const std::pair<std::string_view, std::string_view> directives[] = {
      {"#version 300 es", source.contains("packHalf2x16") ? "#version 420 core" : "#version 330 core"},
      {"#version 310 es", "#version 430 core"}};
  for (const auto& [embedded, desktop] : directives) {
    if (source.starts_with(embedded)) source.replace(0, embedded.size(), desktop);
  }
  return source;
}

void attachPrograms(const Export& contents, target::ShaderLanguage language, plan::CompiledPlan& plan) {
  std::unordered_map<int, int> programIndices;
  for (plan::Kernel& kernel : plan.kernels) {
    const Shader& shader = contents.shaders[kernel.program];
    const auto [entry, isNew] = programIndices.try_emplace(kernel.program, static_cast<int>(plan.programs.size()));
    kernel.program = entry->second;
    if (!isNew) continue;
    plan.programs.push_back({shader.interface,
                             language == contents.language ? shader.source : convertToDesktopGlsl(shader.source),
                             contents.directory + "/" + shader.file});
  }
  plan.programsNameNodes = true;
}

Tensor viewWeights(const Export& contents, const ByteRange& range, DataType type, Shape shape) {
  return Tensor::view(type, std::move(shape), contents.weights.get() + range.offset, contents.weights);
}

// A weight is already packed, so the runtime gets it as a row-major constant that fills the same storage.
void attachWeight(const Export& contents, const ByteRange& range, plan::DeviceTensor& tensor,
                  plan::CompiledPlan& plan) {
  const texture::StorageKind kind = tensor.layout.kind;
  const int64_t texelBytes = getTexelBytes(tensor.layout.format);
  const int64_t texelCount = range.byteCount / texelBytes;
  const auto& [width, height, layers] = tensor.parts[0];
  tensor.layout = {.shape = {4 * texelCount},
                   .tiling = texture::Tiling::makeRowMajor(0, 1),
                   .kind = kind,
                   .format = tensor.layout.format,
                   .width = kind == texture::StorageKind::TextureArray ? width : 1,
                   .rowGroupPitch = texelCount,
                   .layerGroupRows = layers.literal > 1 ? height.literal : 0,
                   .partTexels = tensor.parts.size() > 1 ? width.literal : 0};
  const DataType type = texelBytes == 8 ? DataType::Float16 : DataType::UInt32;
  tensor.constant = static_cast<int>(plan.hostTensors.size());
  plan.hostTensors.push_back({plan::HostTensor::Source::Constant,
                              {.primitive = ir::Primitive::Constant,
                               .type = type,
                               .shape = tensor.layout.shape,
                               .tensor = viewWeights(contents, range, type, {4 * texelCount})}});
}

}  // namespace

const StoredPlan* findPlan(const Export& contents, std::span<const int64_t> variables) {
  const auto found = std::ranges::find_if(contents.plans, [&](const StoredPlan& stored) {
    return ir::ExtentValues::evaluate(stored.plan.shapeProgram, variables).has_value();
  });
  return found == contents.plans.end() ? nullptr : &*found;
}

void checkCanRun(const Export& contents, Backend backend, const target::DeviceCapabilities& capabilities,
                 const SessionOptions& options) {
  if (backend != contents.info.backend)
    failInvalid("the export is for the {} backend, not {}", toString(contents.info.backend), toString(backend));
  const auto checkOption = [&]<class T>(T SessionOptions::* option, std::string_view name) {
    if (options.*option != SessionOptions{}.*option && options.*option != contents.info.options.*option)
      failInvalid("the option '{}' cannot change an export's shaders; export the model again with it", name);
  };
  checkOption(&SessionOptions::fp16, "fp16");
  checkOption(&SessionOptions::like, "like");
  checkOption(&SessionOptions::packing, "packing");
  checkOption(&SessionOptions::fuse, "no-fuse");
  checkOption(&SessionOptions::fastMath, "fast-math");
  checkOption(&SessionOptions::tuning, "tuning");
  const auto requireFeature = [](bool isNeeded, bool isPresent, std::string_view feature) {
    if (isNeeded && !isPresent) failDevice("the export was made for a device with {}, which this one lacks", feature);
  };
  constexpr auto kDesktop = target::ShaderLanguage::GlslDesktop;
  requireFeature(contents.language == kDesktop, capabilities.language == kDesktop, "desktop OpenGL (--api desktop)");
  requireFeature(contents.needsExactDerivatives, capabilities.hasExactDerivatives, "exact derivatives");
  for (const StoredPlan& stored : contents.plans)
    requireFeature(stored.plan.usesAtlas, capabilities.supportsTextureBarrier, "a texture barrier");
}

plan::CompiledPlan loadPlan(const Export& contents, std::span<const int64_t> variables,
                            std::span<const std::string> outputNames, target::ShaderLanguage language) {
  const StoredPlan* stored = findPlan(contents, variables);
  if (stored == nullptr) failWithoutPlan(contents, variables);
  plan::CompiledPlan plan = stored->plan;
  attachPrograms(contents, language, plan);
  for (size_t index = 0; index < stored->constants.size(); ++index) {
    if (!stored->constants[index]) continue;
    ir::NodeRecord& record = plan.hostTensors[index].definition;
    record.tensor = viewWeights(contents, *stored->constants[index], record.type, ir::ExtentValues()[record.shape]);
    if (record.type == DataType::Bool) normalizeBools(record.tensor = record.tensor.clone());
  }
  for (size_t index = 0; index < stored->weights.size(); ++index) {
    if (stored->weights[index]) attachWeight(contents, *stored->weights[index], plan.deviceTensors[index], plan);
  }
  plan.outputs.clear();
  for (const std::string& name : outputNames) {
    const auto index = std::ranges::find(contents.outputs, name, &ValueInfo::name) - contents.outputs.begin();
    plan::Output& output = plan.outputs.emplace_back(stored->plan.outputs.at(index));
    output.shape = plan.hostTensors[output.tensor].definition.shape;
  }
  return plan;
}

}  // namespace texelrt::manifest
