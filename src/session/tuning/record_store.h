// The results of tuning, on disk.
#pragma once

#include "base/hash.h"
#include "session/input_checks.h"
#include "target/target.h"

namespace texelrt::session {

/// How a model's tuned plan differs from its untuned one.
struct TuningRecord {
  std::string profile{};  ///< Whose schedule rules replace the session's. Empty for none.
  target::ScheduleChoices choices{};

  bool operator==(const TuningRecord&) const = default;
};

/// Holds one file for each combination of library version, driver, options, model and input shapes, so that tuning one
/// never disturbs another. A file has its full key and a checksum, and is created by an atomic rename: processes need
/// no lock, and a file that does not match is ignored.
class RecordStore {
 public:
  RecordStore(Model model, Device device, SessionOptions options)
      : model_(std::move(model)), device_(std::move(device)), options_(std::move(options)) {}

  /// Throws unless records can be saved.
  void requireWritable() const;

  /// Empty if there is no valid one.
  TuningRecord loadRecord(std::span<const Feed> feeds);
  void saveRecord(std::span<const Feed> feeds, const TuningRecord& record);

  /// Throws if the record's profile cannot honour the session's overrides.
  target::Target makeTarget(const TuningRecord& record) const;
  /// Null if the record for `feeds` is empty.
  std::shared_ptr<const target::Target> findTunedTarget(std::span<const Feed> feeds);

  /// The name of the profile whose rules apply under `record`.
  std::string getProfileName(const TuningRecord& record) const;

 private:
  std::string buildKey(std::span<const Feed> feeds);
  std::string buildPath(const std::string& key) const;

  Model model_;
  Device device_;
  SessionOptions options_;
  std::optional<Hash> modelDigest_;
};

}  // namespace texelrt::session
