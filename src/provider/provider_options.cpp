#include "provider/provider_options.h"

#include <fmt/format.h>

#include <ranges>

#include "texelrt/choices.h"

namespace texelrt::ort {
namespace {

/// ONNX Runtime stores a provider's options among the session's, after the provider's name in lower case.
constexpr std::string_view kOptionPrefix = "ep.texelrtexecutionprovider.";

bool parseBoolean(const std::string& text) {
  if (text == "1" || text == "true" || text == "True") return true;
  if (text == "0" || text == "false" || text == "False") return false;
  throw Error(ErrorKind::Invalid, fmt::format("the value is 0 or 1, not '{}'", text));
}

void setOption(ProviderOptions& options, std::string_view name, const std::string& value) {
  const std::map<std::string_view, std::function<void()>> setters{
      {"backend", [&] { options.device.backend = parseBackend(value); }},
      {"adapter", [&] { options.device.adapter = value; }},
      {"context", [&] { options.device.context = parseChoice<ContextKind>(value); }},
      {"api", [&] { options.device.api = parseChoice<GlApi>(value); }},
      {"limits", [&] { options.device.limits = parseChoice<Limits>(value); }},
      {"cache_dir", [&] { options.device.cacheDir = value; }},
      {"fp16", [&] { options.session.fp16 = parseBoolean(value); }},
      {"fast_math", [&] { options.session.fastMath = parseBoolean(value); }},
      {"like", [&] { options.session.like = value; }},
  };
  const auto setter = setters.find(name);
  if (setter == setters.end())
    throw Error(ErrorKind::Invalid, fmt::format("it is none of {}", fmt::join(std::views::keys(setters), ", ")));
  setter->second();
}

}  // namespace

ProviderOptions readProviderOptions(const OrtSessionOptions& sessionOptions) {
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(&sessionOptions, &entries));
  ProviderOptions options;
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (!key.starts_with(kOptionPrefix)) continue;
    const std::string name = key.substr(kOptionPrefix.size());
    try {
      setOption(options, name, value);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("option '{}' of {}: {}", name, kProviderName, error.what()));
    }
  }
  return options;
}

}  // namespace texelrt::ort
