// The names of the manifest's fields and enumerators, for both its writer and its reader. They are a stored format:
// renaming or removing one needs a new kFormatVersion, and the reader must keep accepting the old one.
#pragma once

#include <array>

#include "base/data_type.h"
#include "manifest/export.h"

namespace texelrt::manifest {

template <class Enum>
struct Enumerator {
  std::string_view name;
  Enum value;
};

template <class Enum>
std::span<const Enumerator<Enum>> listEnumerators();

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define TEXELRT_ENUMERATORS(Enum, ...)                           \
  template <>                                                    \
  inline std::span<const Enumerator<Enum>> listEnumerators() {   \
    using enum Enum;                                             \
    static constexpr Enumerator<Enum> kTable[] = {__VA_ARGS__};  \
    return kTable;                                               \
  }

TEXELRT_ENUMERATORS(Backend, {"gl", Gl}, {"webgpu", WebGpu}, {"gl-compute", GlCompute})
TEXELRT_ENUMERATORS(Packing, {"auto", Auto}, {"2x2", Block2x2}, {"1x4", Row1x4})
TEXELRT_ENUMERATORS(target::ShaderLanguage, {"glsl-es", GlslEs}, {"glsl", GlslDesktop}, {"wgsl", Wgsl})
TEXELRT_ENUMERATORS(shader::Stage, {"fragment", Fragment}, {"compute", Compute})
TEXELRT_ENUMERATORS(texture::StorageKind, {"textureArray", TextureArray}, {"uniformBlock", UniformBlock}, {"buffer", Buffer})
TEXELRT_ENUMERATORS(texture::TexelFormat, {"float32", Float32}, {"bits32", Bits32}, {"float16", Float16}, {"bits16", Bits16})
TEXELRT_ENUMERATORS(plan::Input::Kind, {"input", ModelInput}, {"seed", RunSeed})
TEXELRT_ENUMERATORS(plan::HostTensor::Source, {"step", Step}, {"input", Input}, {"constant", Constant})
TEXELRT_ENUMERATORS(plan::DeviceTensor::Role, {"working", Working}, {"weight", Weight})
TEXELRT_ENUMERATORS(ir::Relation, {"==", Equal}, {"!=", NotEqual}, {"<", Less}, {"<=", LessEqual})
TEXELRT_ENUMERATORS(ir::ShapeOperation::Kind, {"variable", Variable}, {"sum", Sum}, {"product", Product}, {"ceilLog2", CeilLog2}, {"scalar", Scalar})
TEXELRT_ENUMERATORS(ir::Primitive, {"input", Input}, {"constant", Constant}, {"map", Map}, {"reduce", Reduce})
TEXELRT_ENUMERATORS(ir::Combiner, {"sum", Sum}, {"product", Product}, {"min", Min}, {"max", Max})
TEXELRT_ENUMERATORS(ir::Op,
    {"literal", Literal}, {"extent", Extent}, {"index", Index}, {"load", Load}, {"linear", Linear},
    {"add", Add}, {"sub", Sub}, {"mul", Mul}, {"neg", Neg}, {"abs", Abs}, {"min", Min}, {"max", Max}, {"pow", Pow},
    {"div", Div}, {"reciprocal", Reciprocal}, {"fmod", FMod}, {"floor", Floor}, {"ceil", Ceil}, {"trunc", Trunc},
    {"round", Round}, {"sqrt", Sqrt}, {"exp", Exp}, {"expm1", Expm1}, {"log", Log}, {"log1p", Log1p}, {"erf", Erf},
    {"sin", Sin}, {"cos", Cos}, {"tan", Tan}, {"asin", Asin}, {"acos", Acos}, {"atan", Atan}, {"sinh", Sinh},
    {"cosh", Cosh}, {"tanh", Tanh}, {"asinh", Asinh}, {"acosh", Acosh}, {"atanh", Atanh},
    {"floorDiv", FloorDiv}, {"floorMod", FloorMod}, {"truncDiv", TruncDiv}, {"bitAnd", BitAnd}, {"bitOr", BitOr},
    {"bitXor", BitXor}, {"bitNot", BitNot}, {"shiftLeft", ShiftLeft}, {"shiftRight", ShiftRight},
    {"less", Less}, {"lessEqual", LessEqual}, {"equal", Equal}, {"isNaN", IsNaN}, {"and", And}, {"or", Or}, {"not", Not},
    {"select", Select}, {"cast", Cast}, {"retype", Retype}, {"bitcast", Bitcast})
#undef TEXELRT_ENUMERATORS

template <>
inline std::span<const Enumerator<DataType>> listEnumerators() {
  static constexpr auto kTable = [] {
    std::array<Enumerator<DataType>, kDataTypes.size()> table{};
    for (size_t index = 0; index < table.size(); ++index) table[index] = {kDataTypeProperties[index].name, kDataTypes[index]};
    return table;
  }();
  return kTable;
}

/// The "type" of each alternative of a variant.
inline std::span<const std::string_view> listAlternatives(const plan::Step&) {
  static constexpr std::string_view kNames[] = {"host", "upload", "download", "pass", "assert", "loop", "endLoop"};
  static_assert(std::size(kNames) == std::variant_size_v<plan::Step>);
  return kNames;
}
inline std::span<const std::string_view> listAlternatives(const plan::LaunchGrid&) {
  static constexpr std::string_view kNames[] = {"draw", "dispatch"};
  return kNames;
}

// `f(name, member)` is a required field. `f(name, member, value)` is omitted where the member has that value, and an
// optional or a list with `f.sparse` where it is empty.
#define TEXELRT_FIELDS(Type) template <class Fields> void visitFields(Fields& f, Type& x)

TEXELRT_FIELDS(Dimension) { f.sparse("size", x.size); f.sparse("name", x.name); }
TEXELRT_FIELDS(ValueInfo) { f("name", x.name); f.sparse("type", x.type); f.sparse("shape", x.shape); }
TEXELRT_FIELDS(SessionOptions) {
  f("like", x.like); f("packing", x.packing); f("fp16", x.fp16); f("fuse", x.fuse); f("fastMath", x.fastMath);
  f("tuning", x.tuning);
}
TEXELRT_FIELDS(ByteRange) { f("offset", x.offset); f("byteCount", x.byteCount); }
TEXELRT_FIELDS(shader::Binding) {
  f("name", x.name); f("kind", x.kind); f("format", x.format); f("type", x.type);
  f("componentCount", x.componentCount, 4); f("blockTexels", x.blockTexels, 0);
}
TEXELRT_FIELDS(Shader) {
  shader::Interface& i = x.interface;
  f("file", x.file); f("stage", i.stage); f("inputs", i.inputs); f("output", i.output); f("targets", i.targets, 1);
  f("threads", i.threads, 1); f("sharedBytes", i.sharedBytes, 0); f("parameterCount", i.parameterCount, 0);
  f("original", x.original);
}

TEXELRT_FIELDS(ir::ExtentText) { f("format", x.format); f.sparse("arguments", x.arguments); }
TEXELRT_FIELDS(ir::ShapeProgram::Instruction) {
  f("kind", x.operation.kind); f("op", x.operation.op, ir::Op::Literal); f("type", x.operation.type, DataType::Int64);
  f("operandType", x.operation.operandType, DataType::Int64); f("operands", x.operands);
}
TEXELRT_FIELDS(ir::ShapeProgram::Guard) { f("left", x.left); f("relation", x.relation); f("right", x.right); }
TEXELRT_FIELDS(ir::Instruction) {
  f("op", x.op); f("type", x.type, DataType::Int64); f("slot", x.slot, 0); f("value", x.value, 0);
  f.sparse("arguments", x.arguments); f.sparse("coefficients", x.coefficients);
}

TEXELRT_FIELDS(plan::DrawGrid) {
  f("width", x.width); f("rowCount", x.rowCount); f("layerGroupRows", x.layerGroupRows, 0);
  f("layersPerGroup", x.layersPerGroup, 1); f("rowsPerBlock", x.rowsPerBlock); f("blockBytes", x.blockBytes, 0);
  f("maxRowsPerFlush", x.maxRowsPerFlush);
}
TEXELRT_FIELDS(plan::DispatchGrid) {
  f("groupCount", x.groupCount); f("maxGroupsPerDispatch", x.maxGroupsPerDispatch); f("partTexels", x.partTexels, 0);
}
TEXELRT_FIELDS(plan::LoopParameter) { f("parameter", x.parameter); f("loop", x.loop); }
TEXELRT_FIELDS(plan::Kernel) {
  f("shader", x.program); f("grid", x.grid); f.sparse("parameters", x.parameters);
  f.sparse("loopParameters", x.loopParameters); f("kind", x.kind); f("schedule", x.schedule);
  f("hasArithmetic", x.hasArithmetic, false); f("operationCount", x.operationCount); f("accessedBytes", x.accessedBytes);
  f("multiplyAdds", x.loopWork.multiplyAdds, 0); f("texelLoads", x.loopWork.texelLoads, 0);
  f("isDense", x.loopWork.isDense, false);
}

/// An element of StoredPlan's parallel lists.
template <class T>
struct WithData {
  T tensor{};
  std::optional<ByteRange> data{};
};

TEXELRT_FIELDS(WithData<plan::HostTensor>) {
  ir::NodeRecord& d = x.tensor.definition;
  f("source", x.tensor.source); f("type", d.type); f("shape", d.shape); f.sparse("data", x.data);
  if (x.tensor.source == plan::HostTensor::Source::Input) { f("kind", x.tensor.input.kind); f("index", x.tensor.input.index); }
  f("primitive", d.primitive, ir::Primitive::Input); f.sparse("inputs", d.inputs); f.sparse("reduced", d.reduced);
  f("combiner", d.combiner, ir::Combiner::Sum); f.sparse("body", d.body);
}
TEXELRT_FIELDS(texture::Tiling) {
  f("components", x.components); f("tile", x.tile); f("axisOrder", x.axisOrder); f("rowGroupAxes", x.rowGroupAxes, 0);
  f.sparse("quadLanes", x.quadLanes); f("elementBits", x.elementBits, 32);
}
TEXELRT_FIELDS(plan::StorageExtents) { f("width", x.width); f("height", x.height); f("layers", x.layers); }
TEXELRT_FIELDS(WithData<plan::DeviceTensor>) {
  texture::LayoutDescription& l = x.tensor.layout;
  f("role", x.tensor.role); f("kind", l.kind); f("format", l.format); f("shape", l.shape); f("parts", x.tensor.parts);
  f.sparse("data", x.data); f("firstStep", x.tensor.lifetime.first, -1); f("lastStep", x.tensor.lifetime.last, -1);
  f("tiling", l.tiling); f("width", l.width); f("rowGroupPitch", l.rowGroupPitch);
  f("layerGroupRows", l.layerGroupRows, 0); f("partTexels", l.partTexels, 0); f("elementBytes", x.tensor.elementBytes);
}

TEXELRT_FIELDS(plan::HostStep) { f("output", x.output); f("node", x.node); }
TEXELRT_FIELDS(plan::UploadStep) { f("hostTensor", x.hostTensor); f("deviceTensor", x.deviceTensor); }
TEXELRT_FIELDS(plan::DownloadStep) { f("deviceTensor", x.deviceTensor); f("hostTensor", x.hostTensor); }
TEXELRT_FIELDS(plan::PassStep) {
  f("kernel", x.kernel); f("inputs", x.inputs); f("output", x.output); f("nodes", x.nodes);
  f("mayOverlapNext", x.mayOverlapNext, false);
}
TEXELRT_FIELDS(plan::AssertionStep) { f("condition", x.condition); f("node", x.node); f("message", x.message); }
TEXELRT_FIELDS(plan::LoopStep) { f("loop", x.loop); }
TEXELRT_FIELDS(plan::LoopEndStep) { f("loop", x.loop); }
TEXELRT_FIELDS(plan::HostState) {
  f.sparse("initial", x.initial); f("current", x.current); f("next", x.next); f.sparse("result", x.result);
  f.sparse("history", x.history);
}
TEXELRT_FIELDS(plan::DeviceState) { f("read", x.tensors[0]); f("written", x.tensors[1]); f("keepsHistory", x.keepsHistory); }
TEXELRT_FIELDS(plan::Loop) {
  f("tripCount", x.tripCount); f("index", x.index); f("iterationCount", x.iterationCount);
  f.sparse("condition", x.condition); f("hostStates", x.hostStates); f("deviceStates", x.deviceStates);
}
TEXELRT_FIELDS(plan::Output) { f("hostTensor", x.tensor); f("type", x.type); }

TEXELRT_FIELDS(StoredPlan) {
  plan::CompiledPlan& p = x.plan;
  f("sampleShapes", x.sampleShapes); f("extents", p.shapeProgram.instructions); f("guards", p.shapeProgram.guards);
  f("steps", p.steps); f("kernels", p.kernels); f.withData("deviceTensors", p.deviceTensors, x.weights);
  f.withData("hostTensors", p.hostTensors, x.constants); f("loops", p.loops); f("outputs", p.outputs);
  f("nodes", p.nodeNames); f("usesAtlas", p.usesAtlas, false); f("screenTileSide", p.screenTileSide);
  f("maxOperationsPerFlush", p.maxOperationsPerFlush);
}
TEXELRT_FIELDS(Export) {
  f("backend", x.info.backend); f("language", x.language); f("needsExactDerivatives", x.needsExactDerivatives, false);
  f("options", x.info.options); f("inputs", x.inputs); f("outputs", x.outputs); f("weightBytes", x.weightBytes);
  f("weightsChecksum", x.weightsChecksum); f("shaders", x.shaders); f("plans", x.plans);
}
#undef TEXELRT_FIELDS
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

}  // namespace texelrt::manifest
