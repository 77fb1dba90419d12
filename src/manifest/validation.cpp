#include "manifest/validation.h"

#include <numeric>

#include "manifest/plan_checker.h"

namespace texelrt::manifest {
namespace {

constexpr int64_t kMaxTextureSide = 32768;
constexpr int64_t kMaxLayers = 2048;
constexpr int64_t kMaxBindings = 64;

void checkShader(const Shader& shader, Backend backend) {
  const std::string& file = shader.file;
  if (file.empty() || file.starts_with('/') || ("/" + file + "/").contains("/../"))
    failInvalid("the file '{}' is outside the export's directory", file);
  const shader::Interface& interface = shader.interface;
  require((interface.stage == shader::Stage::Fragment) == (backend == Backend::Gl), "the stage of the backend");
  requireWithin(std::ssize(interface.inputs), 0, kMaxBindings, "the number of inputs");
  requireWithin(interface.parameterCount, 0, UINT16_MAX, "parameterCount");
  for (const shader::Binding& input : interface.inputs) requireWithin(input.blockTexels, 0, INT32_MAX, "blockTexels");
  require(interface.output.kind != texture::StorageKind::UniformBlock, "an output that is no uniform block");
}

void checkByteRange(const ByteRange& range, int64_t byteCount, const Export& contents) {
  requireWithin(range.byteCount, byteCount, byteCount, "data.byteCount");
  requireWithin(range.offset, 0, contents.weightBytes - byteCount, "data.offset");
  require(range.offset % kWeightAlignment == 0, "data.offset to be a multiple of 16");
}

void checkTiling(const texture::Tiling& tiling, int rank) {
  std::vector<int> axes(rank);
  std::ranges::iota(axes, 0);
  require(rank > 0 && std::ranges::is_permutation(tiling.axisOrder, axes), "axisOrder to list each axis once");
  requireWithin(tiling.rowGroupAxes, 0, rank, "rowGroupAxes");
  const auto checkFactors = [&](const std::vector<int>& factors, int64_t maxProduct, std::string_view name) {
    requireWithin(std::ssize(factors), rank, rank, fmt::format("the length of {}", name));
    int64_t product = 1;
    for (const int factor : factors) requireWithin(product *= factor, 1, maxProduct, name);
  };
  checkFactors(tiling.components, 4, "components");
  checkFactors(tiling.tile, 1 << 20, "tile");
  if (!tiling.quadLanes.empty()) checkFactors(tiling.quadLanes, 4, "quadLanes");
  requireWithin(tiling.elementBits, 1, 32, "elementBits");
  require(tiling.getLayerCount() > 0, "a tile of at least one layer");
}

void checkDeviceTensor(const plan::DeviceTensor& tensor, const std::optional<ByteRange>& data, const Export& contents,
                       ExtentChecker& extents) {
  const texture::LayoutDescription& layout = tensor.layout;
  const bool isWeight = tensor.role == plan::DeviceTensor::Role::Weight;
  const bool isBuffer = layout.kind == texture::StorageKind::Buffer;
  const bool isTexture = layout.kind == texture::StorageKind::TextureArray;
  require(isBuffer == (contents.info.backend != Backend::Gl) && (isWeight || isBuffer || isTexture),
          "a kind of storage that the backend has for this role");
  extents.requireShape(layout.shape);
  checkTiling(layout.tiling, static_cast<int>(layout.shape.size()));
  extents.requireRange(layout.width, layout.tiling.getTileSide(), INT32_MAX, "width");
  extents.requireRange(layout.rowGroupPitch, 1, UINT32_MAX, "rowGroupPitch");
  extents.requireRange(tensor.elementBytes, 0, 8 * kMaxTensorElements, "elementBytes");
  requireWithin(layout.layerGroupRows, 0, isTexture ? kMaxTextureSide : 0, "layerGroupRows");
  requireWithin(layout.partTexels, 0, isBuffer ? INT32_MAX : 0, "partTexels");
  requireWithin(std::ssize(tensor.parts), 1, isBuffer ? kMaxBindings : 1, "the number of parts");
  int64_t byteCount = 0;
  for (const auto& [width, height, layers] : tensor.parts) {
    extents.requireRange(width, 1, isTexture ? kMaxTextureSide : INT32_MAX, "a part's width");
    extents.requireRange(height, 1, isTexture ? kMaxTextureSide : 1, "a part's height");
    extents.requireRange(layers, 1, isTexture ? kMaxLayers : 1, "a part's layers");
    if (!isWeight) continue;
    require(!width.isDynamic() && !height.isDynamic() && !layers.isDynamic(), "a weight of a fixed size");
    const int64_t firstWidth = tensor.parts[0].width.literal;
    requireWithin(width.literal, &width == &tensor.parts.back().width ? 1 : firstWidth, firstWidth, "a part's width");
    byteCount += width.literal * height.literal * layers.literal * getTexelBytes(layout.format);
  }
  require(data.has_value() == isWeight, "data for a weight, and for no other tensor");
  if (data) checkByteRange(*data, byteCount, contents);
}

void checkHostTensor(const StoredPlan& stored, int index, const Export& contents, std::span<const int> firstVariables,
                     ExtentChecker& extents) {
  using Source = plan::HostTensor::Source;
  const auto& [source, definition, input] = stored.plan.hostTensors[index];
  const std::optional<ByteRange>& data = stored.constants[index];
  const ir::Extent elementCount = extents.requireShape(definition.shape);
  if (definition.primitive == ir::Primitive::Map || definition.primitive == ir::Primitive::Reduce) {
    require(source == Source::Step, "a body only for a tensor that a step computes");
    checkDefinition(definition, std::span(stored.plan.hostTensors).first(index), extents);
  } else {
    require(definition.body.empty() && definition.inputs.empty() && definition.reduced.empty(),
            "a body and inputs only for a map or a reduction");
  }
  require(data.has_value() == (source == Source::Constant) &&
              data.has_value() == (definition.primitive == ir::Primitive::Constant),
          "data for a constant, and for no other tensor");
  if (data) {
    require(!elementCount.isDynamic(), "a constant of a fixed size");
    checkByteRange(*data, elementCount.literal * static_cast<int64_t>(byteSize(definition.type)), contents);
  }
  if (source != Source::Input) return;
  if (input.kind == plan::Input::Kind::RunSeed)
    return require(definition.shape.empty() && definition.type == DataType::UInt32, "a seed that is a uint32 scalar");
  const ValueInfo& declared = getChecked(contents.inputs, input.index, "the input's index");
  require(declared.type == definition.type, "the type of the input");
  ir::Extents shape;
  for (int axis = 0; const Dimension& dimension : *declared.shape) {
    shape.push_back(dimension.size ? ir::Extent(*dimension.size)
                                   : extents.addVariable(firstVariables[input.index] + axis));
    ++axis;
  }
  extents.requireEqual(definition.shape, shape, "the input's shape");
}

void checkKernel(const plan::Kernel& kernel, const Export& contents, ExtentChecker& extents) {
  // Far more than a run within the limits on tensors needs.
  constexpr int64_t kMaxLaunches = 1 << 22;
  const shader::Interface& interface = getChecked(contents.shaders, kernel.program, "the shader").interface;
  const int64_t parameterCount = std::ssize(kernel.parameters);
  requireWithin(parameterCount, interface.parameterCount, interface.parameterCount, "the number of parameters");
  for (const ir::Extent& parameter : kernel.parameters) extents.requireDefined(parameter);
  for (const ir::Extent& argument : kernel.schedule.arguments) extents.requireDefined(argument);
  for (const auto& [parameter, loop] : kernel.loopParameters)
    getChecked(kernel.parameters, parameter, "a loop parameter");
  extents.requireRange(kernel.operationCount, 0, int64_t{1} << 56, "operationCount");
  extents.requireDefined(kernel.accessedBytes);
  const auto* draws = std::get_if<plan::DrawGrid>(&kernel.grid);
  require((draws != nullptr) == (interface.stage == shader::Stage::Fragment), "the grid of the shader's stage");
  if (draws != nullptr) {
    extents.requireRange(draws->width, 1, kMaxTextureSide, "width");
    extents.requireRange(draws->rowCount, 1, kMaxLaunches, "rowCount");
    extents.requireRange(draws->rowsPerBlock, 1, INT64_MAX / 4, "rowsPerBlock");
    extents.requireRange(draws->maxRowsPerFlush, 1, INT64_MAX, "maxRowsPerFlush");
    requireWithin(draws->layerGroupRows, 0, parameterCount > 0 ? kMaxTextureSide : 0, "layerGroupRows");
    requireWithin(draws->layersPerGroup, 1, kMaxBindings, "layersPerGroup");
    requireWithin(draws->blockBytes, 0, INT32_MAX, "blockBytes");
    return;
  }
  const auto& dispatches = std::get<plan::DispatchGrid>(kernel.grid);
  require(parameterCount > 0, "a parameter for the first workgroup");
  requireWithin(dispatches.partTexels, 0, parameterCount > 1 ? INT32_MAX : 0, "partTexels");
  extents.requireRange(dispatches.maxGroupsPerDispatch, 1, INT32_MAX, "maxGroupsPerDispatch");
  extents.requireRange(dispatches.groupCount, 1, INT32_MAX, "groupCount");
  extents.requireRange(dispatches.groupCount, 1, extents.addProduct({dispatches.maxGroupsPerDispatch, kMaxLaunches}),
                       "groupCount");
}

void checkPlan(StoredPlan& stored, const Export& contents, std::span<const int> firstVariables) {
  plan::CompiledPlan& plan = stored.plan;
  ExtentChecker extents(plan.shapeProgram, firstVariables.back());
  requireWithin(plan.screenTileSide, 1, kMaxTextureSide, "screenTileSide");
  requireWithin(plan.maxOperationsPerFlush, 1, INT64_MAX, "maxOperationsPerFlush");
  require(!plan.usesAtlas || contents.info.backend == Backend::Gl, "an atlas only for gl");
  require(stored.sampleShapes.size() == contents.inputs.size(), "a sample shape for each input");
  checkEach("hostTensors", plan.hostTensors, [&](const plan::HostTensor&, int index) {
    checkHostTensor(stored, index, contents, firstVariables, extents);
  });
  checkEach("deviceTensors", plan.deviceTensors, [&](const plan::DeviceTensor& tensor, int index) {
    checkDeviceTensor(tensor, stored.weights[index], contents, extents);
    if (tensor.role == plan::DeviceTensor::Role::Weight) return;
    requireWithin(tensor.lifetime.last, 0, std::ssize(plan.steps) - 1, "lastStep");
    requireWithin(tensor.lifetime.first, 0, tensor.lifetime.last, "firstStep");
  });
  checkEach("kernels", plan.kernels, [&](const plan::Kernel& kernel, int) { checkKernel(kernel, contents, extents); });
  require(plan.outputs.size() == contents.outputs.size(), "an entry in outputs for each output of the export");
  checkSteps(contents, plan, extents);
}

}  // namespace

void validateExport(Export& contents) {
  requireWithin(contents.weightBytes, 0, int64_t{1} << 48, "weightBytes");
  require((contents.language == target::ShaderLanguage::Wgsl) == (contents.info.backend == Backend::WebGpu),
          "the language of the backend");
  require(!contents.plans.empty() && !contents.outputs.empty(), "at least one plan and one output");
  std::vector<int> firstVariables{0};  // See plan/variables.h. The last entry is their count.
  std::set<std::string_view> names;
  checkEach("inputs", contents.inputs, [&](const ValueInfo& input, int) {
    require(input.type && input.shape && names.insert(input.name).second, "a type, a shape and a unique name");
    firstVariables.push_back(firstVariables.back() + static_cast<int>(input.shape->size()) + 1);
  });
  checkEach("shaders", contents.shaders,
            [&](const Shader& shader, int) { checkShader(shader, contents.info.backend); });
  checkEach("plans", contents.plans, [&](StoredPlan& stored, int) { checkPlan(stored, contents, firstVariables); });
}

}  // namespace texelrt::manifest
