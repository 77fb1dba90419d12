// Computes the constants of plans, and packs them as the contents of an export's weights file.
#pragma once

#include "manifest/export.h"
#include "runtime/constant_cache.h"

namespace texelrt::exporting {

class RecordingDevice;

class ConstantPacker {
 public:
  ConstantPacker();
  ~ConstantPacker();

  /// Replaces the plan's constant expressions by their results. Equal constants of several plans are stored once.
  manifest::StoredPlan packConstants(plan::CompiledPlan plan);
  std::string takeBytes();

 private:
  std::unique_ptr<RecordingDevice> device_;
  runtime::ConstantCache cache_;
  std::vector<runtime::PlanConstants> heldConstants_;  ///< Keeps the cache from evicting them.
  std::map<const Tensor*, manifest::ByteRange> hostRanges_;
};

}  // namespace texelrt::exporting
