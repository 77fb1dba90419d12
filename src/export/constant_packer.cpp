#include "export/constant_packer.h"

#include <utility>

#include "base/fail.h"
#include "base/rounding.h"

namespace texelrt::exporting {

/// Its storage is ranges of one byte string, so the runtime's own upload produces the weights file.
class RecordingDevice final : public device::Device {
 public:
  struct Storage final : device::Storage {
    Storage(const texture::StorageSpec& spec, int64_t offset) : device::Storage(spec), offset(offset) {}
    int64_t offset;
  };

  int64_t reserveBytes(int64_t byteCount) {
    const int64_t offset = std::ssize(bytes);
    bytes.resize(offset + divideUp(byteCount, manifest::kWeightAlignment) * manifest::kWeightAlignment);
    return offset;
  }
  void writeBytes(int64_t offset, std::span<const std::byte> source) {
    std::ranges::copy(source, std::as_writable_bytes(std::span(bytes)).begin() + offset);
  }

  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec& spec) override {
    return std::make_shared<Storage>(spec, reserveBytes(spec.getByteCount()));
  }
  // A weight fills the rows of its storage, so each region is contiguous.
  void upload(device::Storage& storage, device::Region region, std::span<const std::byte> source) override {
    const texture::StorageSpec& spec = storage.getSpec();
    writeBytes(static_cast<Storage&>(storage).offset + region.layer * (spec.getByteCount() / spec.layers), source);
  }

  std::shared_ptr<device::Program> compile(const plan::Program&) override { failWithoutDevice(); }
  void download(device::Storage&, device::Region, std::span<std::byte>) override { failWithoutDevice(); }
  std::unique_ptr<device::PreparedPass> prepare(const device::Pass&) override { failWithoutDevice(); }
  void run(std::span<device::PreparedPass* const>, std::span<double>) override { failWithoutDevice(); }

  std::string bytes;

 private:
  [[noreturn]] static void failWithoutDevice() { failDevice("an export is written without running a shader"); }
};

namespace {

using Source = plan::HostTensor::Source;

/// Calls `visit` with each reference to a host tensor, except those within constant expressions and by weights.
void forEachHostReference(plan::CompiledPlan& plan, const std::function<void(int&)>& visit) {
  for (plan::HostTensor& tensor : plan.hostTensors) {
    if (tensor.source != Source::Constant) std::ranges::for_each(tensor.definition.inputs, visit);
  }
  for (plan::Step& step : plan.steps) {
    if (auto* host = std::get_if<plan::HostStep>(&step)) visit(host->output);
    if (auto* upload = std::get_if<plan::UploadStep>(&step)) visit(upload->hostTensor);
    if (auto* download = std::get_if<plan::DownloadStep>(&step)) visit(download->hostTensor);
    if (auto* assertion = std::get_if<plan::AssertionStep>(&step)) visit(assertion->condition);
  }
  for (plan::Loop& loop : plan.loops) forEachHostTensor(loop, visit);
  for (plan::Output& output : plan.outputs) visit(output.tensor);
}

}  // namespace

ConstantPacker::ConstantPacker() : device_(std::make_unique<RecordingDevice>()), cache_(*device_) {}
ConstantPacker::~ConstantPacker() = default;

std::string ConstantPacker::takeBytes() { return std::move(device_->bytes); }

manifest::StoredPlan ConstantPacker::packConstants(plan::CompiledPlan plan) {
  std::deque<ir::Node> nodes(plan.hostTensors.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (plan.hostTensors[index].source == Source::Constant)
      restoreNode(plan.hostTensors[index].definition, {}, index, nodes);
  }
  std::vector<bool> isUsed(nodes.size());
  forEachHostReference(plan, [&](int tensor) { isUsed[tensor] = true; });
  const runtime::PlanConstants& constants = heldConstants_.emplace_back(cache_.acquire(plan, nodes, isUsed));

  manifest::StoredPlan stored;
  for (const auto& parts : constants.weights) {
    std::optional<manifest::ByteRange>& range = stored.weights.emplace_back();
    if (parts) range = {static_cast<RecordingDevice::Storage&>(*parts->front()).offset, runtime::countBytes(*parts)};
  }
  std::vector<plan::HostTensor> usedTensors;
  std::vector<int> newIndices(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!isUsed[index]) continue;
    newIndices[index] = static_cast<int>(usedTensors.size());
    ir::NodeRecord& record = usedTensors.emplace_back(std::move(plan.hostTensors[index])).definition;
    std::optional<manifest::ByteRange>& range = stored.constants.emplace_back();
    const Tensor* constant = constants.hostTensors[index].get();
    if (constant == nullptr) continue;
    record = {.primitive = ir::Primitive::Constant, .type = record.type, .shape = record.shape};
    const auto [entry, isNew] = hostRanges_.try_emplace(constant);
    if (isNew) {
      const Tensor elements = constant->cast(record.type);
      entry->second = {device_->reserveBytes(std::ssize(elements.bytes())), std::ssize(elements.bytes())};
      device_->writeBytes(entry->second.offset, elements.bytes());
    }
    range = entry->second;
  }
  plan.hostTensors = std::move(usedTensors);
  forEachHostReference(plan, [&](int& tensor) { tensor = newIndices[tensor]; });
  stored.plan = std::move(plan);
  return stored;
}

}  // namespace texelrt::exporting
