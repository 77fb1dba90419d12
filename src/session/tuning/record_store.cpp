// A record's file is text: the lines of its key, a line with the profile, one line of "KEY: CANDIDATE" for each
// contraction, and a line with the checksum of all that.
#include "session/tuning/record_store.h"

#include <fmt/format.h>

#include <ranges>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/file.h"
#include "session/tuning/digest.h"
#include "target/alternative_profiles.h"

namespace texelrt::session {
namespace {

constexpr uint64_t kMaxFileBytes = 1 << 20;
constexpr std::string_view kSeparator = ": ";
constexpr std::string_view kProfileField = "profile";

std::string formatChecksum(std::string_view text) { return fmt::format("checksum {:016x}\n", digestText(text)); }

std::string formatRecord(const std::string& key, const TuningRecord& record) {
  std::string text = fmt::format("{}{}{}{}\n", key, kProfileField, kSeparator, record.profile);
  for (const auto& [contraction, candidate] : record.choices)
    text += fmt::format("{}{}{}\n", contraction, kSeparator, candidate);
  return text + formatChecksum(text);
}

TuningRecord parseRecord(const std::string& key, std::string_view text) {
  if (!text.starts_with(key)) return {};
  TuningRecord record;
  for (const auto characters : std::views::split(text.substr(key.size()), '\n')) {
    const std::string_view line(characters);
    const size_t separator = line.find(kSeparator);
    if (separator == std::string_view::npos) continue;
    const std::string name(line.substr(0, separator));
    (name == kProfileField ? record.profile : record.choices[name]) = line.substr(separator + kSeparator.size());
  }
  // This verifies the checksum and the syntax at once.
  return formatRecord(key, record) == text ? record : TuningRecord{};
}

std::string describeDriver(const device::Device& device) {
  const DeviceInfo& info = device.info();
  const target::DeviceCapabilities& capabilities = device.getCapabilities();
  std::string text = fmt::format("driver {}, {}, {}\nlimits", toString(info.backend), info.renderer, info.version);
  for (const auto& [name, value] : info.limits) text += fmt::format(" {}={},", name, value);
  return text + fmt::format(" texture barrier={}, exact derivatives={}", capabilities.supportsTextureBarrier,
                            capabilities.hasExactDerivatives);
}

}  // namespace

std::string RecordStore::buildKey(std::span<const Feed> feeds) {
  if (!modelDigest_) modelDigest_ = digestGraph(model_.graph());
  std::string key = fmt::format(
      "texelrt {} tuning record\n{}\noptions like={} packing={} fp16={} fuse={} fast-math={} tuning={}\nmodel "
      "{:016x}\n",
      TEXELRT_VERSION, describeDriver(*device_.driver()), getProfileName({}), static_cast<int>(options_.packing),
      options_.fp16, options_.fuse, options_.fastMath, options_.tuning, *modelDigest_);
  for (const Feed& feed : feeds) {
    key += fmt::format("input {:016x} {} {}\n", digestText(feed.declared->name), toString(feed.type),
                       toString(feed.shape));
  }
  return key;
}

std::string RecordStore::buildPath(const std::string& key) const {
  return fmt::format("{}/texelrt-tuning-{:016x}", device_.info().cacheDir, digestText(key));
}

void RecordStore::requireWritable() const {
  if (device_.info().cacheDir.empty())
    failInvalid("tuning needs a cache directory for its records, but the program cache is disabled");
  requireWritableDirectory(device_.info().cacheDir);
}

TuningRecord RecordStore::loadRecord(std::span<const Feed> feeds) {
  if (device_.info().cacheDir.empty() || device_.info().backend == Backend::Cpu) return {};
  const std::string key = buildKey(feeds);
  const std::string path = buildPath(key);
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return {};
  try {
    TuningRecord record = parseRecord(key, readFileStart(path, kMaxFileBytes));
    const auto profiles = target::listAlternativeProfiles(device_.driver()->getProfile());
    if (!record.profile.empty() && !std::ranges::contains(profiles, &target::findProfile(record.profile))) return {};
    makeTarget(record);
    return record;
  } catch (const Error&) {
    return {};
  }
}

void RecordStore::saveRecord(std::span<const Feed> feeds, const TuningRecord& record) {
  const std::string key = buildKey(feeds);
  writeFile(buildPath(key), {formatRecord(key, record)});
}

std::string RecordStore::getProfileName(const TuningRecord& record) const {
  if (!record.profile.empty()) return record.profile;
  return options_.like.empty() ? std::string(device_.driver()->getProfile().name) : options_.like;
}

target::Target RecordStore::makeTarget(const TuningRecord& record) const {
  SessionOptions options = options_;
  if (!record.profile.empty()) options.like = record.profile;
  const device::Device& driver = *device_.driver();
  target::Target target = target::makeTarget(driver.getCapabilities(), driver.getProfile(), options);
  target.choices = record.choices;
  return target;
}

std::shared_ptr<const target::Target> RecordStore::findTunedTarget(std::span<const Feed> feeds) {
  const TuningRecord record = loadRecord(feeds);
  return record == TuningRecord{} ? nullptr : std::make_shared<const target::Target>(makeTarget(record));
}

}  // namespace texelrt::session
