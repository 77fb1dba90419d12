// The device interface on OpenGL: checks each request, and runs it through the Connection.
#include <algorithm>
#include <optional>

#include "backends/call_queue.h"
#include "backends/gl/capabilities.h"
#include "backends/gl/check_limits.h"
#include "backends/gl/connection.h"
#include "backends/gl/open.h"
#include "backends/gl/pass.h"
#include "backends/gl/probe.h"
#include "backends/gl/write_check.h"
#include "base/fail.h"

namespace texelrt::gl {
namespace {

using device::CallQueue;
using texture::StorageKind;
using texture::StorageSpec;

struct PreparedGlPass final : device::PreparedPass {
  device::Pass pass;
  std::optional<GlPass> glPass;
};

class Fence {
 public:
  explicit Fence(const Api& gl) : gl_(gl), sync_(gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0)) {}
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() { gl_.DeleteSync(sync_); }

  /// Also if the wait fails; the next call then reports the error.
  bool isSignaled() const { return gl_.ClientWaitSync(sync_, GL_SYNC_FLUSH_COMMANDS_BIT, 0) != GL_TIMEOUT_EXPIRED; }

 private:
  const Api& gl_;
  GLsync sync_;
};

std::string describeAllocation(const StorageSpec& spec, int64_t liveBytes) {
  return fmt::format("allocating {} MiB with {} MiB in use", spec.getByteCount() >> 20, liveBytes >> 20);
}

class GlDevice final : public device::Device {
 public:
  explicit GlDevice(std::unique_ptr<Connection> connection)
      : connection_(std::move(connection)), gl_(connection_->getApi()) {
    info_ = connection_->getInfo();
    capabilities_ = connection_->getCapabilities();
    profile_ = &connection_->getProfile();
    workarounds_ = profile_->workarounds;
    if (!executesShaders()) {
      workarounds_.dropsDrawsSilently = false;  // Every draw would fail the check.
      info_.renderer += " (no-op shim: nothing is computed)";
    }
  }

  void initialize(const DeviceOptions& options) {
    const device::DeviceLock lock(*this);
    connection_->call([&] {
      compiler_ =
          std::make_unique<ShaderCompiler>(gl_, options, workarounds_.sharesVertexStage && !connection_->isAdopted());
      if (!capabilities_.usesHostMemory) staging_ = std::make_unique<StagingBuffers>(gl_);
      // A shim would fail the probe. Its statistics are for the schedules of a device that passes.
      if (capabilities_.hasExactDerivatives && executesShaders())
        capabilities_.hasExactDerivatives = probeExactQuadSums(gl_, *compiler_, capabilities_, workarounds_);
      // Software renderers and tile-based GPUs execute draws after the timer query has ended, and an adopted context
      // may have a query active already.
      usesTimerQueries_ =
          workarounds_.hasAccurateTimerQueries && !connection_->isAdopted() && supportsTimerQueries(gl_);
      gl_.clearErrors();
    });
  }

  ~GlDevice() override {
    connection_->enter();
    deleteInContext(compiler_.release());
    deleteInContext(staging_.release());
    connection_->leave();
  }

  std::shared_ptr<device::Program> compile(const plan::Program& program) override {
    if (CallQueue* queue = CallQueue::getCurrent()) return queue->invoke([&] { return compile(program); });
    checkLimits(capabilities_, program.interface);
    std::shared_ptr handle = makeSharedResource(std::make_unique<GlProgram>(gl_, *compiler_, program), 0);
    connection_->post([linkingProgram = handle.get()] { linkingProgram->startLinking(); });
    ++counters().programsCompiled;
    return handle;
  }

  std::shared_ptr<device::Storage> allocate(const StorageSpec& spec) override {
    if (CallQueue* queue = CallQueue::getCurrent()) return queue->invoke([&] { return allocate(spec); });
    checkLimits(capabilities_, spec);
    DeviceCounters& deviceCounters = counters();
    checkFitsHostMemory(spec);
    std::unique_ptr<GlStorage> storage;
    connection_->call([&] {
      std::unique_ptr<GlStorage> newStorage;
      if (spec.kind == StorageKind::TextureArray) {
        const int64_t maxPaddedSide = workarounds_.specializesOnPowerOfTwoSides ? capabilities_.maxTextureSide : 0;
        newStorage = std::make_unique<TextureArray>(gl_, spec, staging_.get(), maxPaddedSide);
      } else {
        newStorage = std::make_unique<Buffer>(gl_, spec, !capabilities_.usesHostMemory);
      }
      gl_.checkErrors(describeAllocation(spec, deviceCounters.liveBytes));
      storage = std::move(newStorage);
    });
    ++deviceCounters.allocations;
    deviceCounters.liveBytes += spec.getByteCount();
    deviceCounters.peakBytes = std::max(deviceCounters.peakBytes, deviceCounters.liveBytes);
    return makeSharedResource(std::move(storage), spec.getByteCount());
  }

  std::shared_ptr<device::Storage> borrow(const Texture& texture) override {
    if (CallQueue* queue = CallQueue::getCurrent()) return queue->invoke([&] { return borrow(texture); });
    if (info_.backend != Backend::Gl) return Device::borrow(texture);
    if (!connection_->isAdopted())
      failInvalid("texture {} can be bound only on a device from Device::adoptCurrentContext", texture.name);
    std::unique_ptr<GlStorage> storage;
    connection_->call([&] { storage = std::make_unique<CallerTexture>(gl_, texture); });
    return makeSharedResource(std::move(storage), 0);
  }

  void upload(device::Storage& storage, device::Region region, std::span<const std::byte> bytes) override {
    if (CallQueue* queue = CallQueue::getCurrent())
      return queue->invoke([&] { return upload(storage, region, bytes); });
    if (bytes.empty()) return;
    connection_->call([&] {
      static_cast<GlStorage&>(storage).upload(region, bytes);
      gl_.checkErrors("uploading");
    });
    counters().uploadedBytes += std::ssize(bytes);
  }

  void download(device::Storage& storage, device::Region region, std::span<std::byte> bytes) override {
    if (CallQueue* queue = CallQueue::getCurrent()) {
      waitUntilIdle();
      return queue->invoke([&] { download(storage, region, bytes); });
    }
    if (bytes.empty()) return;
    connection_->call([&] {
      finishBeforeReadback();
      static_cast<GlStorage&>(storage).download(region, bytes);
      gl_.checkErrors("downloading");
      gl_.checkNotLost();
    });
    counters().downloadedBytes += std::ssize(bytes);
  }

  std::unique_ptr<device::PreparedPass> prepare(const device::Pass& pass) override {
    return std::move(prepareAll({&pass, 1})[0]);
  }

  std::vector<std::unique_ptr<device::PreparedPass>> prepareAll(std::span<const device::Pass> passes) override {
    if (CallQueue* queue = CallQueue::getCurrent()) {
      queue->waitUntil([&] { return areProgramsLinked(passes); });
      return queue->invoke([&] { return prepareAll(passes); });
    }
    std::vector<std::unique_ptr<device::PreparedPass>> prepared;
    for (const device::Pass& pass : passes) {
      checkLimits(capabilities_, pass, static_cast<const GlProgram&>(*pass.program).getInputs());
      static_cast<PreparedGlPass&>(*prepared.emplace_back(std::make_unique<PreparedGlPass>())).pass = pass;
    }
    connection_->call([&] {
      for (const auto& preparedPass : prepared) {
        auto& preparedGlPass = static_cast<PreparedGlPass&>(*preparedPass);
        preparedGlPass.glPass.emplace(gl_, capabilities_, workarounds_, preparedGlPass.pass);
        gl_.checkErrors("preparing a pass");
      }
    });
    return prepared;
  }

  void run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) override {
    if (CallQueue* queue = CallQueue::getCurrent()) return queue->invoke([&] { return run(passes, milliseconds); });
    runningPasses_.clear();
    for (const device::PreparedPass* pass : passes)
      runningPasses_.push_back(&*static_cast<const PreparedGlPass*>(pass)->glPass);
    connection_->call([&] {
      if (milliseconds.empty()) {
        BindingCache bindings(gl_);
        // A GPU starts executing only at a flush. Flushing after 1, 2, 4, ... passes overlaps execution with recording,
        // at a logarithmic number of flushes.
        size_t nextFlushIndex = 1;
        for (size_t passIndex = 0; passIndex < runningPasses_.size();) {
          runningPasses_[passIndex++]->run(bindings);
          if (passIndex != nextFlushIndex || capabilities_.usesHostMemory) continue;
          gl_.Flush();
          nextFlushIndex *= 2;
        }
      } else {
        runTimedPasses(gl_, runningPasses_, usesTimerQueries_, milliseconds);
      }
      if (capabilities_.stage == target::ShaderStage::Compute) gl_.MemoryBarrier(GL_ALL_BARRIER_BITS);
      // The caller may read its texture back next.
      if (std::ranges::any_of(runningPasses_, &GlPass::writesCallerTexture)) finishBeforeReadback();
      gl_.checkErrors("running passes");
    });
    counters().passesRun += std::ssize(passes);
  }

  void waitUntilIdle() override {
    CallQueue* queue = CallQueue::getCurrent();
    if (queue == nullptr) return connection_->call([&] { gl_.Finish(); });
    std::shared_ptr<Fence> fence;
    queue->waitUntil([&] {
      bool isSignaled = false;
      connection_->call([&] {
        if (!fence) fence = makeSharedResource(std::make_unique<Fence>(gl_), 0);
        isSignaled = fence->isSignaled();
      });
      return isSignaled;
    });
  }

  bool usesCallerContext() const override { return connection_->isAdopted(); }

 private:
  bool areProgramsLinked(std::span<const device::Pass> passes) {
    bool areLinked = false;
    connection_->call([&] {
      areLinked = std::ranges::none_of(
          passes, [](const device::Pass& pass) { return static_cast<const GlProgram&>(*pass.program).isLinking(); });
    });
    return areLinked;
  }

  bool executesShaders() const { return profile_->isSoftware || !isNoOpShimPreloaded(); }

  void enter() noexcept override { connection_->enter(); }
  void leave() noexcept override { connection_->leave(); }

  void finishBeforeReadback() const {
    if (workarounds_.finishesBeforeReadback) gl_.Finish();
  }

  /// Destroys `object` with the context current.
  template <class T>
  void deleteInContext(T* object) {
    connection_->postDeletion([object] { delete object; });
  }

  /// The returned pointer keeps this device alive. Its deleter subtracts `bytes` from the live byte count.
  template <class T>
  std::shared_ptr<T> makeSharedResource(std::unique_ptr<T> object, int64_t bytes) {
    return {object.release(),
            [self = std::static_pointer_cast<GlDevice>(shared_from_this()), bytes](T* resource) mutable {
              // Moved out because a weak pointer to the resource keeps the deleter, and so its captures, alive.
              const std::shared_ptr<GlDevice> device = std::move(self);
              const device::DeviceLock lock(*device);
              device->counters().liveBytes -= bytes;
              device->deleteInContext(resource);
            }};
  }

  std::unique_ptr<Connection> connection_;
  const Api& gl_;
  target::DriverWorkarounds workarounds_{};
  std::unique_ptr<ShaderCompiler> compiler_;
  std::unique_ptr<StagingBuffers> staging_;
  bool usesTimerQueries_ = false;
  std::vector<const GlPass*> runningPasses_;
};

std::shared_ptr<device::Device> createDevice(std::unique_ptr<Connection> connection, const DeviceOptions& options) {
  auto device = std::make_shared<GlDevice>(std::move(connection));
  device->initialize(options);
  return device;
}

}  // namespace

std::shared_ptr<device::Device> openDevice(const DeviceOptions& options) {
  return createDevice(Connection::open(options), options);
}

std::shared_ptr<device::Device> adoptDevice(Device::ProcLoader loader, const DeviceOptions& options) {
  if (options.backend != Backend::Gl && options.backend != Backend::GlCompute) {
    failInvalid("backend {} cannot adopt an OpenGL context; use gl or gl-compute", toString(options.backend));
  }
  return createDevice(Connection::adopt(loader, options), options);
}

}  // namespace texelrt::gl
