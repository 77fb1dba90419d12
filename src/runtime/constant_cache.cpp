#include "runtime/constant_cache.h"

#include <ranges>

#include "ir/interpreter.h"

namespace texelrt::runtime {

bool ConstantCache::ConstantKey::operator==(const ConstantKey& other) const {
  const auto getFields = [](const ir::NodeRecord& r) {
    return std::tie(r.primitive, r.type, r.shape, r.body, r.reduced, r.combiner, r.call);
  };
  return inputs == other.inputs && getFields(definition) == getFields(other.definition) &&
         ir::haveEqualBytes(definition.tensor, other.definition.tensor);
}

// Only both ends of a tensor are hashed: a model's weight is equal by address, so it is never read in full.
Hash ConstantCache::ConstantKey::hash() const {
  constexpr size_t kSampledBytes = 128;
  const std::span<const std::byte> bytes = definition.tensor.bytes();
  const size_t sampled = std::min(bytes.size(), kSampledBytes);
  Hash result = combineHash(hashBytes(bytes.first(sampled)), hashBytes(bytes.last(sampled)), definition.type);
  for (const ir::Extent& extent : definition.shape) result = combineHash(result, extent.literal);
  for (const ConstantId input : inputs) result = combineHash(result, input);
  for (const ir::Instruction& instruction : definition.body)
    result = combineHash(result, instruction.op, instruction.value.literal);
  return result;
}

std::vector<ConstantCache::ConstantId> ConstantCache::identifyConstants(const plan::CompiledPlan& plan) {
  constexpr size_t kConstantsPerWeight = 4;  // An initializer, and the reshapes and scales applied to it.
  // Forgetting an id only costs an upload. The table has room for the weights of all segments of a run, twice over.
  ids_.reserve(2 * (weights_.size() + hostTensors_.size() + plan.hostTensors.size()) * kConstantsPerWeight);
  std::vector<ConstantId> ids(plan.hostTensors.size());
  for (const auto& [index, tensor] : std::views::enumerate(plan.hostTensors)) {
    if (tensor.source != plan::HostTensor::Source::Constant) continue;
    ConstantKey key{tensor.definition, {}};
    for (const int input : std::exchange(key.definition.inputs, {})) key.inputs.push_back(ids[input]);
    const ConstantId* known = ids_.find(key);
    ids[index] = known != nullptr ? *known : ids_.insert(std::move(key), nextId_++);
  }
  return ids;
}

ConstantCache::Weight* ConstantCache::findWeight(ConstantId id, const texture::LayoutDescription& layout) {
  for (auto [entry, end] = weights_.equal_range(id); entry != end; ++entry) {
    if (entry->second.layout == layout) return &entry->second;
  }
  return nullptr;
}

void ConstantCache::uploadWeight(ConstantId id, const texture::LayoutDescription& description, const Tensor& elements) {
  const texture::Layout layout(description);
  StorageParts parts;
  for (const texture::StorageSpec& spec : layout.getStorageSpecs()) parts.push_back(device_.allocate(spec));
  uploadTensor(device_, elements, layout, parts);
  weights_.emplace(id, Weight{description, std::make_shared<const StorageParts>(std::move(parts))});
}

PlanConstants ConstantCache::acquire(const plan::CompiledPlan& plan, const std::deque<ir::Node>& nodes,
                                     const std::vector<bool>& isReadOnHost) {
  const std::vector<ConstantId> ids = identifyConstants(plan);
  PlanConstants constants{std::vector<std::shared_ptr<const StorageParts>>(plan.deviceTensors.size()),
                          std::vector<std::shared_ptr<const Tensor>>(plan.hostTensors.size())};
  const auto isWeight = [](const plan::DeviceTensor& tensor) {
    return tensor.role == plan::DeviceTensor::Role::Weight;
  };

  std::vector<ir::Value> missing;
  std::unordered_multimap<int, const texture::LayoutDescription*> missingLayouts;
  for (const plan::DeviceTensor& tensor : plan.deviceTensors | std::views::filter(isWeight)) {
    if (findWeight(ids[tensor.constant], tensor.layout) != nullptr) continue;
    missing.emplace_back(&nodes[tensor.constant]);
    missingLayouts.emplace(tensor.constant, &tensor.layout);
  }
  for (const auto& [index, tensor] : std::views::enumerate(plan.hostTensors)) {
    if (tensor.source != plan::HostTensor::Source::Constant || !isReadOnHost[index]) continue;
    constants.hostTensors[index] = hostTensors_[ids[index]].lock();
    if (!constants.hostTensors[index]) missing.emplace_back(&nodes[index]);
  }
  ir::evaluateEach(missing, [&](ir::Value value, const Tensor& elements) {
    const int index = value->id;
    for (auto [entry, end] = missingLayouts.equal_range(index); entry != end; ++entry) {
      const texture::LayoutDescription& layout = *entry->second;
      if (findWeight(ids[index], layout) != nullptr) continue;
      // Bit fields hold the encoding of the constant's own type, which the interpreter may have widened.
      uploadWeight(ids[index], layout, layout.tiling.elementBits < 32 ? elements.cast(value.type()) : elements);
    }
    if (isReadOnHost[index] && !constants.hostTensors[index])
      hostTensors_[ids[index]] = constants.hostTensors[index] = std::make_shared<const Tensor>(elements);
  });

  for (const auto& [index, tensor] : std::views::enumerate(plan.deviceTensors)) {
    if (!isWeight(tensor)) continue;
    Weight& weight = *findWeight(ids[tensor.constant], tensor.layout);
    weight.lastUse = ++weightUseCount_;
    constants.weights[index] = weight.parts;
  }
  if (!missingLayouts.empty()) evictIdleWeights();
  evictExpiredHostTensors();
  return constants;
}

// Weights outlive their plans, so that a prompt's are still there after a long run of decoding steps. Idle ones are
// kept, most recently used first, up to twice the size of those in use.
void ConstantCache::evictIdleWeights() {
  int64_t remainingBytes = 0;
  std::vector<decltype(weights_)::iterator> idle;
  for (auto entry = weights_.begin(); entry != weights_.end(); ++entry) {
    if (entry->second.parts.use_count() == 1) {
      idle.push_back(entry);
    } else {
      remainingBytes += 2 * countBytes(*entry->second.parts);
    }
  }
  std::ranges::sort(idle, std::greater(), [](const auto& entry) { return entry->second.lastUse; });
  // A driver spends at least a page on the smallest texture.
  constexpr int64_t kMinStorageBytes = 4096;
  for (const auto& entry : idle) {
    remainingBytes -= std::max(countBytes(*entry->second.parts), kMinStorageBytes);
    if (remainingBytes < 0) weights_.erase(entry);
  }
}

void ConstantCache::evictExpiredHostTensors() {
  if (hostTensors_.size() <= 2 * hostTensorCountAfterEviction_) return;
  std::erase_if(hostTensors_, [](const auto& entry) { return entry.second.expired(); });
  hostTensorCountAfterEviction_ = hostTensors_.size();
}

}  // namespace texelrt::runtime
