#include "cli/settings.h"

#include "base/fail.h"
#include "texelrt/choices.h"
#include "texelrt/export.h"

namespace texelrt::cli {

std::vector<Option> Settings::deviceOptions() {
  std::vector<std::string> backendNames;
  for (const Backend backend : kBackends) backendNames.emplace_back(toString(backend));
  backendNames.emplace_back(toString(Backend::Auto));
  const std::string group = "Device";
  return {
      {"--json", &json_, "Print one JSON object a line"},
      {"-b,--backend", &backends_, "Where to run", "NAME", backendNames, group},
      {"--adapter", &adapter_, "One of several devices, by position or part of its name", "TEXT", {}, group},
      {"--context", &context_, "How to get a GL context", "KIND", listChoiceNames<ContextKind>(), group},
      {"--api", &api_, "OpenGL ES 3.0+ or OpenGL 3.3+ core", "API", listChoiceNames<GlApi>(), group},
      {"--limits", &limits_, "The driver's limits, or the least that ES 3.0 allows", "SET", listChoiceNames<Limits>(),
       group},
      {"--like", &session_.like, "Schedule for that GPU on the device at hand", "PROFILE", getProfileNames(), group},
      {"--cache-dir",
       &cacheDir_,
       "Where programs and tuning records are kept (default: under XDG_CACHE_HOME)",
       "DIR",
       {},
       group},
      {"--no-cache", &noCache_, "Keep no compiled programs, and use no tuning records", "", {}, group},
  };
}

std::vector<Option> Settings::options() {
  const std::string group = "Execution";
  return deviceOptions() +
         std::vector<Option>{
             {"--packing", &packing_, "The texel layout around MatMul", "LAYOUT", listChoiceNames<Packing>(), group},
             {"--fp16", &session_.fp16, "Store floats in half precision", "", {}, group},
             {"--fast-math", &session_.fastMath, "Allow rewrites that change more than rounding", "", {}, group},
             {"--no-fuse", &noFuse_, "Give every primitive a pass of its own", "", {}, group},
             {"--poison", &session_.poisonMemory, "Fill working memory with NaN before each run", "", {}, group},
             {"--tuning", &session_.tuning, "Override schedule rules, such as targets=4", "TEXT", {}, group},
         };
}

std::vector<Backend> Settings::backends(std::vector<Backend> byDefault) const {
  if (backends_.empty()) return byDefault;
  std::vector<Backend> chosen;
  for (const std::string& name : backends_) chosen.push_back(parseBackend(name));
  return chosen;
}

DeviceOptions Settings::device(Backend backend) const {
  DeviceOptions options{.backend = backend,
                        .context = parseChoice<ContextKind>(context_),
                        .api = parseChoice<GlApi>(api_),
                        .limits = parseChoice<Limits>(limits_),
                        .adapter = adapter_};
  if (!cacheDir_.empty()) options.cacheDir = cacheDir_;
  if (noCache_) options.cacheDir = "";
  return options;
}

DeviceOptions Settings::device() const {
  if (backends_.size() > 1) failInvalid("this command takes one backend; 'texelrt compare' takes several");
  return device(backends({Backend::Gl}).front());
}

DeviceOptions Settings::device(const Model& model) const {
  const ExportInfo* info = getExportInfo(model);
  return info != nullptr && backends_.empty() ? device(info->backend) : device();
}

SessionOptions Settings::session() const {
  SessionOptions options = session_;
  options.packing = parseChoice<Packing>(packing_);
  options.fuse = !noFuse_;
  return options;
}

Tolerance Settings::widen(const Tolerance& tolerance) const {
  const bool set = tolerance.rtol || tolerance.atol || tolerance.relativeL2;
  return session_.fp16 && !set ? Tolerance{.relativeL2 = 1e-2} : tolerance;
}

std::vector<Option> toleranceOptions(Tolerance& tolerance) {
  return {
      {"--rtol", &tolerance.rtol, "Relative tolerance (default 1e-3; float16 tensors 1e-2)", "X"},
      {"--atol", &tolerance.atol, "Absolute tolerance (default 1e-5; float16 tensors 1e-3)", "X"},
      {"--rel-l2", &tolerance.relativeL2, "Judge float tensors by this relative L2 error instead", "X"},
  };
}

}  // namespace texelrt::cli
