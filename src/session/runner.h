// Joins the compiler and the runtime: finds or compiles the plans for a run's inputs, and executes them.
#pragma once

#include <random>

#include "runtime/executable.h"
#include "session/dynamic_axes.h"
#include "session/input_checks.h"
#include "session/tuning/record_store.h"

namespace texelrt::session {

/// What the tuner controls and observes in a run.
struct RunControls {
  std::optional<uint32_t> seed{};  ///< Of random operators.
  bool poisonMemory = false;
  std::function<size_t()> getBatchSize{};                   ///< See runtime::RunBindings.
  std::function<void(const plan::CompiledPlan&)> onPlan{};  ///< Sees each segment before it runs.
  runtime::BatchPacer* pacer = nullptr;                     ///< For a run that can be interrupted.
};

/// Use and destroy it under a DeviceLock.
class Runner {
 public:
  Runner(Model model, const Device& device, const SessionOptions& options);
  /// Compiles for `target` alone, without looking for records.
  Runner(Model model, Device device, target::Target target, runtime::Resources resources);

  const Model& getModel() const { return model_; }
  const Device& getDevice() const { return device_; }
  const OutputRequest& getAllOutputs() const { return allOutputs_; }

  Outputs run(const Inputs& inputs, const OutputRequest& request, RunReport* report, const RunControls& controls = {});
  PlanSummary inspect(const Inputs& inputs);

  const ShapeRanges& getShapeRanges() const { return shapeRanges_.value(); }
  /// For the inputs that have none yet.
  void addShapeRanges(const ShapeRanges& ranges) { shapeRanges_.value().insert(ranges.begin(), ranges.end()); }

  RecordStore& getRecords() { return *records_; }
  /// Makes later runs compile anew, with the records as they then are.
  void discardPlans();

 private:
  class Run;

  /// The first segment of a run is keyed by the inputs' signature, and each later one by the id of the one before. The
  /// segments of one key differ in their guards.
  struct PlanSegment {
    int64_t id;
    runtime::Executable executable;
  };

  static constexpr size_t kMaxSegmentsPerKey = 8;
  // The cache holds the larger of these: so many keys, or so many runs as long as the longest so far.
  static constexpr size_t kCachedSegments = 32;
  static constexpr size_t kCachedLongRuns = 4;

  Model model_;
  Device device_;
  target::Target target_;
  std::optional<RecordStore> records_;
  bool usesRecords_ = false;
  bool poisonMemory_ = false;
  OutputRequest allOutputs_;
  runtime::Resources resources_;
  /// Absent if every axis is static, as for the tuner.
  std::optional<ShapeRanges> shapeRanges_;
  /// By the inputs' signature and sizes: the target of their tuning record, or null.
  LruCache<CacheKey, std::shared_ptr<const target::Target>, MemberHash> tunedTargets_{kCachedSegments};
  LruCache<CacheKey, std::vector<std::shared_ptr<PlanSegment>>, MemberHash> segments_{kCachedSegments};
  int64_t nextSegmentId_ = 0;
  std::vector<std::weak_ptr<PlanSegment>> segmentsWithMemory_;
  uint32_t runSeed_ = std::random_device()();
};

}  // namespace texelrt::session
