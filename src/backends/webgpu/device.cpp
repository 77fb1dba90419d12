#include "backends/webgpu/device.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <future>
#include <utility>

#include "backends/compile_error.h"
#include "backends/webgpu/open.h"
#include "base/fail.h"

namespace texelrt::webgpu {
namespace {

// Recording a dispatch takes 1 to 2 µs, less than a GPU needs to execute a small one, whereas a submission takes far
// longer. A short first batch starts the GPU early, and each larger batch is recorded while the previous one executes.
constexpr size_t kFirstBatchPassCount = 16;
constexpr size_t kBatchGrowthFactor = 4;

constexpr size_t kMaxTimestampsPerQuerySet = 4096;
constexpr int64_t kMaxElementBytes = 16;

uint64_t getParameterBytes(size_t count) { return roundUp(count * sizeof(int32_t), 16); }

class Storage final : public device::Storage {
 public:
  Storage(std::shared_ptr<device::Device> owner, const texture::StorageSpec& spec, BufferHandle buffer)
      : device::Storage(spec), owner_(std::move(owner)), buffer_(std::move(buffer)) {
    DeviceCounters& counters = owner_->counters();
    ++counters.allocations;
    counters.liveBytes += spec.getByteCount();
    counters.peakBytes = std::max(counters.peakBytes, counters.liveBytes);
  }
  ~Storage() override { owner_->counters().liveBytes -= getSpec().getByteCount(); }

  static WGPUBuffer getBuffer(const device::Storage& storage) {
    return static_cast<const Storage&>(storage).buffer_.get();
  }

 private:
  std::shared_ptr<device::Device> owner_;
  BufferHandle buffer_;
};

struct Program final : device::Program {
  std::shared_ptr<device::Device> owner;
  WGPUBindGroupLayout layout = nullptr;
  size_t parameterCount = 0;
  std::shared_future<ComputePipelineHandle> pipeline;  ///< The destructor waits for the compilation.
};

struct PreparedPass final : device::PreparedPass {
  struct Dispatch {
    BindGroupHandle bindings;
    uint32_t width;
    uint32_t height;
    bool submitAfter;
  };
  device::Pass pass;
  WGPUComputePipeline pipeline = nullptr;
  std::vector<Dispatch> dispatches;
};

ComputePipelineHandle createPipeline(const Context& context, WGPUPipelineLayout layout, const std::string& source) {
  const WGPUShaderSourceWGSL wgsl{.chain = {.sType = WGPUSType_ShaderSourceWGSL}, .code = toWgpu(source)};
  const WGPUShaderModuleDescriptor moduleDescriptor{.nextInChain = &wgsl.chain};
  const ShaderModuleHandle module(getApi().DeviceCreateShaderModule(context.getDevice(), &moduleDescriptor));
  context.checkErrors("compile a shader");
  const WGPUComputePipelineDescriptor descriptor{.layout = layout,
                                                 .compute = {.module = module.get(), .entryPoint = toWgpu("main")}};
  ComputePipelineHandle pipeline(getApi().DeviceCreateComputePipeline(context.getDevice(), &descriptor));
  context.checkErrors("compile a shader");
  return pipeline;
}

/// The distance between the parameters of two launches of `pass`.
size_t getParameterStride(const device::Pass& pass, int64_t alignment) {
  const int parameterCount = static_cast<const Program&>(*pass.program).parameterCount;
  return parameterCount > 0 ? roundUp(getParameterBytes(parameterCount), alignment) : 0;
}

/// Creates one uniform buffer with the parameters of every launch, since each buffer costs more than its passes.
BufferHandle createParameterBuffer(Context& context, std::span<const device::Pass> passes, int64_t alignment) {
  size_t bytes = 0;
  for (const device::Pass& pass : passes) bytes += getParameterStride(pass, alignment) * pass.launches.size();
  if (bytes == 0) return {};
  BufferHandle buffer = context.createBuffer(WGPUBufferUsage_Uniform, bytes, true);
  std::byte* data = context.getWritableRange(buffer.get(), bytes);
  for (const device::Pass& pass : passes) {
    const size_t stride = getParameterStride(pass, alignment);
    for (const plan::Launch& launch : pass.launches) {
      const auto values = std::as_bytes(std::span(launch.parameters));
      std::copy_n(values.begin(), std::min(values.size(), stride), data);
      data += stride;
    }
  }
  getApi().BufferUnmap(buffer.get());
  return buffer;
}

}  // namespace

std::shared_ptr<device::Device> openDevice(const DeviceOptions& options) { return std::make_shared<Device>(options); }

Device::Device(const DeviceOptions& options)
    : context_(options), compileSlots_(std::max(std::thread::hardware_concurrency(), 1U)) {
  info_ = context_.getInfo();
  capabilities_ = context_.getCapabilities();
  profile_ = &target::matchProfile(info_.renderer, info_.software);
  info_.profile = profile_->name;
}

const Device::Layout& Device::getOrCreateLayout(size_t inputCount, int parameterCount) {
  const std::pair key(inputCount, parameterCount);
  if (const auto found = layouts_.find(key); found != layouts_.end()) return found->second;

  // With minBindingSize set, wgpu validates sizes when the bind group is created instead of at each dispatch.
  std::vector<WGPUBindGroupLayoutEntry> entries;
  const auto addEntry = [&](WGPUBufferBindingType type, uint64_t minBindingBytes) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = {.type = type, .minBindingSize = minBindingBytes}});
  };
  for (size_t i = 0; i < inputCount; ++i) addEntry(WGPUBufferBindingType_ReadOnlyStorage, kMaxElementBytes);
  addEntry(WGPUBufferBindingType_Storage, kMaxElementBytes);
  if (parameterCount > 0) addEntry(WGPUBufferBindingType_Uniform, getParameterBytes(parameterCount));

  Layout layout;
  const WGPUBindGroupLayoutDescriptor descriptor{.entryCount = entries.size(), .entries = entries.data()};
  layout.bindings.reset(getApi().DeviceCreateBindGroupLayout(context_.getDevice(), &descriptor));
  WGPUBindGroupLayout bindings = layout.bindings.get();
  const WGPUPipelineLayoutDescriptor pipelineDescriptor{.bindGroupLayoutCount = 1, .bindGroupLayouts = &bindings};
  layout.pipeline.reset(getApi().DeviceCreatePipelineLayout(context_.getDevice(), &pipelineDescriptor));
  context_.checkErrors("create a bind group layout");
  return layouts_.emplace(key, std::move(layout)).first->second;
}

std::shared_ptr<device::Program> Device::compile(const plan::Program& compiled) {
  const auto& [shader, source, path] = compiled;
  const Layout& layout = getOrCreateLayout(shader.inputs.size(), shader.parameterCount);
  auto program = std::make_shared<Program>();
  program->owner = shared_from_this();
  program->layout = layout.bindings.get();
  program->parameterCount = shader.parameterCount;

  compileSlots_.acquire();
  std::shared_ptr<void> compileSlot(nullptr, [this](void* /*unused*/) { compileSlots_.release(); });
  program->pipeline =
      std::async(std::launch::async, [this, &layout, source, path, compileSlot = std::move(compileSlot)]() mutable {
        const std::shared_ptr<void> heldSlot = std::move(compileSlot);
        try {
          return createPipeline(context_, layout.pipeline.get(), source);
        } catch (const Error& error) {
          if (path.empty()) throw;
          failInvalid("{}", device::formatCompileError(path, error.what()));
        }
      });
  ++counters().programsCompiled;
  return program;
}

std::shared_ptr<device::Storage> Device::allocate(const texture::StorageSpec& spec) {
  if (spec.kind != texture::StorageKind::Buffer)
    failUnsupported("storage kind {} is not a buffer, the only kind that webgpu has", std::to_underlying(spec.kind));
  if (spec.getByteCount() > capabilities_.maxBufferBytes) {
    failUnsupported("a buffer of {} bytes exceeds the {} bytes that {} can bind", spec.getByteCount(),
                    capabilities_.maxBufferBytes, info_.renderer);
  }
  checkFitsHostMemory(spec);
  return std::make_shared<Storage>(
      shared_from_this(), spec,
      context_.createBuffer(WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst,
                            roundUp(std::max<int64_t>(spec.getByteCount(), 1), kMaxElementBytes)));
}

void Device::upload(device::Storage& storage, device::Region /*region*/, std::span<const std::byte> bytes) {
  stream_.upload(Storage::getBuffer(storage), bytes);
  counters().uploadedBytes += std::ssize(bytes);
}

void Device::download(device::Storage& storage, device::Region /*region*/, std::span<std::byte> bytes) {
  rethrowDeferredError();
  stream_.download(Storage::getBuffer(storage), bytes);
  counters().downloadedBytes += std::ssize(bytes);
}

std::unique_ptr<device::PreparedPass> Device::prepare(const device::Pass& pass) {
  return std::move(prepareAll({&pass, 1}).front());
}

std::vector<std::unique_ptr<device::PreparedPass>> Device::prepareAll(std::span<const device::Pass> passes) {
  const BufferHandle parameters = createParameterBuffer(context_, passes, capabilities_.uniformOffsetAlignment);
  std::vector<std::unique_ptr<device::PreparedPass>> prepared;
  uint64_t offset = 0;
  for (const device::Pass& pass : passes) {
    prepared.push_back(createBindGroups(pass, parameters.get(), offset));
    offset += getParameterStride(pass, capabilities_.uniformOffsetAlignment) * pass.launches.size();
  }
  return prepared;
}

std::unique_ptr<device::PreparedPass> Device::createBindGroups(const device::Pass& pass, WGPUBuffer parameters,
                                                               uint64_t parameterOffset) {
  const auto& program = static_cast<const Program&>(*pass.program);
  auto prepared = std::make_unique<PreparedPass>();
  prepared->pass = pass;
  prepared->pipeline = program.pipeline.get().get();

  std::vector<WGPUBindGroupEntry> entries;
  const auto addBinding = [&](WGPUBuffer buffer, uint64_t bytes) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()), .buffer = buffer, .size = bytes});
  };
  for (const auto& input : pass.inputs) addBinding(Storage::getBuffer(*input), WGPU_WHOLE_SIZE);
  addBinding(Storage::getBuffer(*pass.output), WGPU_WHOLE_SIZE);

  const size_t stride = getParameterStride(pass, capabilities_.uniformOffsetAlignment);
  if (stride > 0) addBinding(parameters, getParameterBytes(program.parameterCount));

  for (const plan::Launch& launch : pass.launches) {
    if (stride > 0) entries.back().offset = parameterOffset + prepared->dispatches.size() * stride;
    const WGPUBindGroupDescriptor descriptor{
        .layout = program.layout, .entryCount = entries.size(), .entries = entries.data()};
    prepared->dispatches.push_back({BindGroupHandle(getApi().DeviceCreateBindGroup(context_.getDevice(), &descriptor)),
                                    static_cast<uint32_t>(launch.width), static_cast<uint32_t>(launch.height),
                                    launch.flushAfter});
    context_.checkErrors("create a bind group");
  }
  return prepared;
}

void Device::recordPass(const device::PreparedPass& pass) {
  const auto& prepared = static_cast<const PreparedPass&>(pass);
  for (const PreparedPass::Dispatch& dispatch : prepared.dispatches) {
    stream_.dispatch(prepared.pipeline, dispatch.bindings.get(), dispatch.width, dispatch.height);
    if (dispatch.submitAfter) stream_.submit();
  }
}

void Device::run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) {
  rethrowDeferredError();
  counters().passesRun += std::ssize(passes);
  if (!milliseconds.empty()) {
    return context_.supportsTimestamps() ? timeWithTimestamps(passes, milliseconds)
                                         : timeWithHostClock(passes, milliseconds);
  }
  // The last batch is submitted with the next readback, or when the DeviceLock is released.
  for (size_t passIndex = 0, batchSize = kFirstBatchPassCount, batchPassCount = 0; passIndex < passes.size();
       ++passIndex, ++batchPassCount) {
    if (batchPassCount >= batchSize && passes.size() - passIndex >= kFirstBatchPassCount) {
      stream_.submit();
      batchSize *= kBatchGrowthFactor;
      batchPassCount = 0;
    }
    recordPass(*passes[passIndex]);
  }
}

void Device::timeWithTimestamps(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) {
  const double millisecondsPerTick = getApi().QueueGetTimestampPeriod(context_.getQueue()) * 1e-6;
  for (size_t first = 0; first < passes.size(); first += kMaxTimestampsPerQuerySet / 2) {
    const auto count = static_cast<uint32_t>(std::min(passes.size() - first, kMaxTimestampsPerQuerySet / 2));
    std::vector<uint64_t> ticks(size_t{2} * count);
    const std::span bytes = std::as_writable_bytes(std::span(ticks));
    const WGPUQuerySetDescriptor descriptor{.type = WGPUQueryType_Timestamp, .count = 2 * count};
    const QuerySetHandle queries(getApi().DeviceCreateQuerySet(context_.getDevice(), &descriptor));
    const BufferHandle results =
        context_.createBuffer(WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc, bytes.size());

    for (uint32_t i = 0; i < count; ++i) {
      // A compute pass cannot span submissions, so the end timestamp of a pass with several is written by a further,
      // empty compute pass.
      const auto& prepared = static_cast<const PreparedPass&>(*passes[first + i]);
      const bool spansSubmissions = std::ranges::any_of(prepared.dispatches, &PreparedPass::Dispatch::submitAfter);
      const WGPUComputePassTimestampWrites start{queries.get(), 2 * i,
                                                 spansSubmissions ? WGPU_QUERY_SET_INDEX_UNDEFINED : 2 * i + 1};
      const WGPUComputePassTimestampWrites end{queries.get(), WGPU_QUERY_SET_INDEX_UNDEFINED, 2 * i + 1};
      stream_.beginPass(&start);
      recordPass(prepared);
      if (spansSubmissions) stream_.beginPass(&end);
    }
    stream_.finish();  // Some drivers resolve a query before its pass has ended.
    getApi().CommandEncoderResolveQuerySet(stream_.getEncoder(), queries.get(), 0, 2 * count, results.get(), 0);
    stream_.download(results.get(), bytes);
    for (size_t i = 0; i < count; ++i) {
      const uint64_t start = ticks[2 * i];
      milliseconds[first + i] = static_cast<double>(std::max(ticks[2 * i + 1], start) - start) * millisecondsPerTick;
    }
  }
}

void Device::timeWithHostClock(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) {
  using Clock = std::chrono::steady_clock;
  stream_.finish();
  for (size_t i = 0; i < passes.size(); ++i) {
    const Clock::time_point start = Clock::now();
    recordPass(*passes[i]);
    stream_.finish();
    milliseconds[i] = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }
}

void Device::leave() noexcept {
  try {
    stream_.submit();
  } catch (...) {
    deferredError_ = std::current_exception();
  }
}

void Device::rethrowDeferredError() {
  if (deferredError_) std::rethrow_exception(std::exchange(deferredError_, nullptr));
}

}  // namespace texelrt::webgpu
