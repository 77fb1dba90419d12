// texelrt._native: the C++ API with NumPy arrays as tensors. The Python package wraps it in onnxruntime's interface.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstring>

#include "texelrt/texelrt.h"

namespace nb = nanobind;

namespace texelrt::python {
namespace {

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Feeds = std::map<std::string, std::variant<DeviceTensor, InputArray, Tensor, Sequence>>;
using Ranges = std::map<std::string, std::vector<std::pair<int64_t, int64_t>>>;
using OutputArray = nb::ndarray<nb::numpy>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// NumPy lacks these types. Their arrays come from ml_dtypes, and cross the interface as unsigned integers.
bool needsMlDtypes(DataType type) { return type > DataType::Bool; }

/// The name of the dtype in NumPy or ml_dtypes.
std::string getDtypeName(DataType type) {
  std::string name(toString(type));
  if (!needsMlDtypes(type) || !name.starts_with("float")) return name;
  name.insert(name.find('e'), "_");
  return name + (type == DataType::Float8E8M0 ? "fnu" : name.starts_with("float8") ? "" : "fn");
}

nb::dlpack::dtype toDlpack(DataType type) {
  using enum nb::dlpack::dtype_code;
  if (needsMlDtypes(type)) return toDlpack(byteSize(type) == 2 ? DataType::UInt16 : DataType::UInt8);
  const std::string_view name = toString(type);
  const auto code = name.starts_with("float") ? Float : name.starts_with("uint") ? UInt : name == "bool" ? Bool : Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * byteSize(type)), 1};
}

/// The tensor borrows the array's memory. `dtypeName` may be empty, unless the array holds the bits of that dtype.
Tensor toTensor(const std::string& name, const InputArray& array, std::string_view dtypeName = {}) {
  for (int code = 0; code <= static_cast<int>(DataType::UInt2); ++code) {
    const auto type = static_cast<DataType>(code);
    if (toDlpack(type) != array.dtype() || (!dtypeName.empty() && getDtypeName(type) != dtypeName)) continue;
    return Tensor::view(type, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), array.data());
  }
  throw Error(ErrorKind::Invalid, "input '" + name + "' is not of one of ONNX's float, integer or boolean types");
}

Inputs toInputs(const Feeds& feeds) {
  Inputs inputs;
  for (const auto& [name, feed] : feeds) {
    const auto toInput = [&]<class T>(const T& value) -> Input {
      if constexpr (std::is_same_v<T, InputArray>) {
        return toTensor(name, value);
      } else {
        return value;
      }
    };
    inputs.emplace(name, std::visit(toInput, feed));
  }
  return inputs;
}

ShapeRanges toShapeRanges(const Ranges& shapes) {
  ShapeRanges converted;
  for (const auto& [name, ranges] : shapes) {
    std::vector<SizeRange>& shape = converted[name];
    for (const auto& [min, max] : ranges) shape.emplace_back(min, max);
  }
  return converted;
}

/// The array takes over the tensor's memory.
nb::object toArray(Tensor tensor) {
  const DataType type = tensor.type();
  auto* ownedTensor = new Tensor(std::move(tensor));
  const nb::capsule owner(ownedTensor, [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  const std::vector<size_t> shape(ownedTensor->shape().begin(), ownedTensor->shape().end());
  nb::object array =
      OutputArray(ownedTensor->mutableBytes().data(), shape.size(), shape.data(), owner, nullptr, toDlpack(type))
          .cast();
  if (!needsMlDtypes(type)) return array;
  return array.attr("view")(nb::module_::import_("ml_dtypes").attr(getDtypeName(type).c_str()));
}

/// An array, a list of arrays, or None.
nb::object toPython(HostValue value) {
  if (auto* tensor = std::get_if<Tensor>(&value)) return toArray(std::move(*tensor));
  auto* sequence = std::get_if<Sequence>(&value);
  if (sequence == nullptr) return nb::none();
  nb::list arrays;
  for (Tensor& tensor : *sequence) arrays.append(toArray(std::move(tensor)));
  return arrays;
}

/// Polls for Ctrl-C and for `runOptions.terminate`, seldom enough that a short run never takes the GIL.
std::function<bool()> makeCancellationCheck(nb::handle runOptions) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPollingInterval{50};
  return [runOptions, nextPoll = Clock::now() + kPollingInterval]() mutable {
    if (Clock::now() < nextPoll) return false;
    const nb::gil_scoped_acquire acquired;
    nextPoll = Clock::now() + kPollingInterval;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return !runOptions.is_none() && static_cast<bool>(nb::bool_(runOptions.attr("terminate")));
  };
}

nb::list run(Session& session, const std::vector<std::string>& outputNames, const Feeds& feeds, nb::handle runOptions) {
  const Inputs inputs = toInputs(feeds);
  std::vector<HostValue> outputs;
  {
    const nb::gil_scoped_release released;
    outputs = session.runValues(inputs, outputNames, {makeCancellationCheck(runOptions)});
  }
  nb::list values;
  for (HostValue& output : outputs) values.append(toPython(std::move(output)));
  return values;
}

std::vector<DeviceTensor> runOnDevice(Session& session, std::vector<std::string> outputNames, const Feeds& feeds,
                                      nb::handle runOptions) {
  const Inputs inputs = toInputs(feeds);
  const nb::gil_scoped_release released;
  return session.run(inputs, {.onDevice = std::move(outputNames)}, {makeCancellationCheck(runOptions)}).onDevice;
}

void prepare(Session& session, const Ranges& shapes, const std::optional<Feeds>& feeds, nb::handle progress) {
  const auto reportProgress = [&](double fraction) {
    const nb::gil_scoped_acquire acquired;
    if (!progress.is_none()) progress(fraction);
  };
  const PrepareOptions options{reportProgress, makeCancellationCheck(Py_None)};
  const nb::gil_scoped_release released;
  feeds ? session.prepare(toInputs(*feeds), {}, options) : session.prepare(toShapeRanges(shapes), options);
}

Preparation prepareAsync(Session& session, const Ranges& shapes, const std::optional<Feeds>& feeds) {
  return feeds ? session.prepareAsync(toInputs(*feeds), {}) : session.prepareAsync(toShapeRanges(shapes));
}

nb::object download(const DeviceTensor& deviceTensor) {
  Tensor tensor;
  {
    const nb::gil_scoped_release released;
    tensor = deviceTensor.download();
  }
  return toArray(std::move(tensor));
}

TuneResult tune(Session& session, const Feeds& feeds, double seconds, const nb::object& progress) {
  const Inputs inputs = toInputs(feeds);
  const auto reportProgress = [&](const TuneProgress& state) {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();  // Ctrl-C must not wait for the whole budget.
    if (!progress.is_none()) progress(state.elapsedSeconds, state.activity);
  };
  const nb::gil_scoped_release released;
  return session.tune(inputs, {seconds, reportProgress});
}

void translateError(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const char* name = error.kind() == ErrorKind::Invalid       ? "InvalidError"
                       : error.kind() == ErrorKind::Unsupported ? "UnsupportedError"
                       : error.kind() == ErrorKind::Cancelled   ? "CancelledError"
                                                                : "DeviceError";
    // The message may quote a damaged model's bytes.
    const nb::object message = nb::bytes(error.what(), std::strlen(error.what())).attr("decode")("utf-8", "replace");
    PyErr_SetObject(nb::module_::import_("texelrt._errors").attr(name).ptr(), message.ptr());
  }
}

void bindModel(nb::module_& module) {
  nb::class_<Dimension>(module, "Dimension").def_ro("size", &Dimension::size).def_ro("name", &Dimension::name);
  nb::class_<ValueInfo>(module, "ValueInfo")
      .def_ro("name", &ValueInfo::name)
      .def_ro("shape", &ValueInfo::shape, nb::rv_policy::copy)
      .def_ro("is_sequence", &ValueInfo::isSequence)
      .def_ro("is_optional", &ValueInfo::isOptional)
      .def_prop_ro("dtype", [](const ValueInfo& value) { return value.type ? getDtypeName(*value.type) : ""; })
      .def_prop_ro("type", [](const ValueInfo& value) { return value.type ? toString(*value.type) : ""; });
  nb::class_<ModelMetadata>(module, "ModelMetadata")
      .def_ro("producer_name", &ModelMetadata::producerName)
      .def_ro("domain", &ModelMetadata::domain)
      .def_ro("description", &ModelMetadata::description)
      .def_ro("graph_name", &ModelMetadata::graphName)
      .def_ro("graph_description", &ModelMetadata::graphDescription)
      .def_ro("version", &ModelMetadata::version)
      .def_ro("custom_metadata_map", &ModelMetadata::properties);
  nb::class_<Model>(module, "Model")
      .def_static(
          "load", [](const nb::bytes& path) { return Model::load({path.c_str(), path.size()}); }, WithoutGil())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) {
            return Model::fromBytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
          },
          WithoutGil())
      .def_prop_ro("inputs", &Model::inputs, nb::rv_policy::copy)
      .def_prop_ro("optional_inputs", &Model::optionalInputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Model::outputs, nb::rv_policy::copy)
      .def_prop_ro("metadata", &Model::metadata, nb::rv_policy::copy)
      .def("get_default_backend",
           [](const Model& model) {
             return toString(getExportInfo(model) ? getExportInfo(model)->backend : Backend::Gl);
           })
      .def("is_supported", [](const Model& model) { return findUnsupportedNodes(model).empty(); });
}

void openDevice(Device* storage, std::string_view backend, std::string adapter, std::string_view context,
                std::string_view api, std::string_view limits, std::optional<std::string> cacheDir) {
  new (storage) Device({parseBackend(backend), parseChoice<ContextKind>(context), parseChoice<GlApi>(api),
                        parseChoice<Limits>(limits), std::move(adapter), std::move(cacheDir)});
}

void bindSession(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def("__init__", openDevice, nb::arg("backend"), nb::arg("adapter") = "", nb::arg("context") = "auto",
           nb::arg("api") = "auto", nb::arg("limits") = "native", nb::arg("cache_dir") = nb::none(), WithoutGil())
      .def_prop_ro("backend", [](const Device& device) { return toString(device.info().backend); })
      .def_prop_ro("plans_compiled", [](const Device& device) { return device.counters().plansCompiled; })
      .def_prop_ro("programs_compiled", [](const Device& device) { return device.counters().programsCompiled; })
      .def_prop_ro("renderer", [](const Device& device) { return device.info().renderer; });
  const nb::class_<Tensor> tensorClass(module, "Tensor");
  module.def("view_tensor", toTensor, nb::keep_alive<0, 2>());
  nb::class_<DeviceTensor>(module, "DeviceTensor")
      .def_prop_ro("type", [](const DeviceTensor& tensor) { return toString(tensor.type()); })
      .def_prop_ro("shape", [](const DeviceTensor& tensor) { return nb::tuple(nb::cast(tensor.shape())); })
      .def("numpy", download);
  nb::class_<SessionOptions>(module, "SessionOptions")
      .def("__init__", [](SessionOptions* storage, std::string_view packing, bool fp16, bool fuse, std::string tuning,
                          bool fastMath, std::string like, const Ranges& shapes) {
        new (storage) SessionOptions{.packing = parseChoice<Packing>(packing),
                                     .fp16 = fp16,
                                     .fuse = fuse,
                                     .tuning = std::move(tuning),
                                     .fastMath = fastMath,
                                     .like = std::move(like),
                                     .shapes = toShapeRanges(shapes)};
      });
  nb::class_<Session>(module, "Session")
      .def(nb::init<Model, Device, const SessionOptions&>(), WithoutGil())
      .def("run", run, nb::arg(), nb::arg(), nb::arg().none())
      .def("run_on_device", runOnDevice, nb::arg(), nb::arg(), nb::arg().none())
      .def("prepare", prepare, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("prepare_async", prepareAsync, nb::arg(), nb::arg().none(), WithoutGil())
      .def("tune", tune, nb::arg("feeds"), nb::arg("seconds"), nb::arg("progress").none());
  nb::class_<Preparation>(module, "Preparation")
      .def(
          "advance", [](Preparation& preparation) { return preparation.advance(); }, WithoutGil())
      .def("cancel", &Preparation::cancel, WithoutGil())
      .def_prop_ro("progress", &Preparation::getProgress);
  nb::class_<TuneResult>(module, "TuneResult")
      .def_ro("untuned_ms", &TuneResult::untunedMilliseconds)
      .def_ro("tuned_ms", &TuneResult::tunedMilliseconds)
      .def_ro("profile", &TuneResult::profile)
      .def_ro("tuned_pass_count", &TuneResult::tunedPassCount)
      .def_ro("candidate_count", &TuneResult::candidateCount)
      .def_ro("discarded_count", &TuneResult::discardedCount)
      .def_ro("is_complete", &TuneResult::isComplete)
      .def_ro("elapsed_seconds", &TuneResult::elapsedSeconds);
}

Comparison compareDevices(const Model& model, const std::optional<Feeds>& feeds, const std::vector<Device>& devices,
                          const SessionOptions& options, std::optional<double> rtol, std::optional<double> atol,
                          std::optional<double> relativeL2, const nb::bytes& extract) {
  const std::string extractDirectory(extract.c_str(), extract.size());
  if (!extractDirectory.empty()) checkExtractDirectory(model, extractDirectory);
  std::vector<Side> sides;
  for (const Device& device : devices) sides.push_back({device, options});
  Comparison result = compare(model, feeds ? toInputs(*feeds) : randomInputs(model), sides, {{rtol, atol, relativeL2}});
  if (!extractDirectory.empty() && !result.findings.empty()) extractCase(result, extractDirectory);
  for (Finding& finding : result.findings) finding.inputs.clear();  // They may borrow the caller's arrays.
  return result;
}

void bindCompare(nb::module_& module) {
  using Compared = TensorComparison;
  nb::class_<Compared>(module, "TensorComparison")
      .def_ro("name", &Compared::name)
      .def_ro("node", &Compared::node)
      .def_ro("side", &Compared::side)
      .def_ro("max_relative", &Compared::maxRelative)
      .def_ro("max_ulp", &Compared::maxUlp)
      .def_prop_ro("match", [](const Compared& tensor) { return tensor.difference.match; })
      .def_prop_ro("max_absolute", [](const Compared& tensor) { return tensor.difference.maxAbsolute; })
      .def_prop_ro("relative_l2", [](const Compared& tensor) { return tensor.difference.relativeL2; });
  nb::class_<Finding>(module, "Finding")
      .def_ro("nodes", &Finding::nodes)
      .def_ro("blamed", &Finding::blamed)
      .def_ro("explanation", &Finding::explanation)
      .def_prop_ro("node", [](const Finding& finding) { return finding.tensor.node; })
      .def_prop_ro("cause", [](const Finding& finding) { return toString(finding.cause); });
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("match", &Comparison::match)
      .def_ro("summary", &Comparison::summary)
      .def_ro("labels", &Comparison::labels)
      .def_ro("outputs", &Comparison::outputs)
      .def_ro("intermediates", &Comparison::intermediates)
      .def_ro("findings", &Comparison::findings)
      .def_prop_ro("first_mismatch",
                   [](const Comparison& result) {
                     return result.findings.empty() ? std::nullopt : std::optional(result.findings[0].tensor.node);
                   })
      .def("html", formatHtmlReport, nb::arg("title") = "texelrt")
      .def("__repr__", [](const Comparison& result) { return result.summary; });
  module.def("compare", compareDevices, nb::arg("model"), nb::arg("feeds").none(), nb::arg("devices"),
             nb::arg("options"), nb::arg("rtol").none(), nb::arg("atol").none(), nb::arg("relative_l2").none(),
             nb::arg("extract"), WithoutGil());
}

}  // namespace
}  // namespace texelrt::python

NB_MODULE(_native, module) {
  using namespace texelrt;
  nb::register_exception_translator(python::translateError);
  module.attr("VERSION") = TEXELRT_VERSION;
  nb::list backends;
  for (const Backend backend : kBackends) backends.append(toString(backend));
  module.attr("BACKENDS") = backends;
  python::bindModel(module);
  python::bindSession(module);
  python::bindCompare(module);
}
