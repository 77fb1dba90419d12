#include "manifest/serialization.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.h"
#include "io/output_directory.h"
#include "manifest/directory.h"
#include "manifest/schema.h"

namespace texelrt::manifest {
namespace {

using Json = nlohmann::json;

template <class T, template <class...> class Template>
constexpr bool kIsInstance = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIsInstance<Template<Arguments...>, Template> = true;

/// Larger integers are strings, since JavaScript would round them.
constexpr int64_t kMaxExactInteger = (int64_t{1} << 53) - 1;

/// Writes the export and each plan with one field per line, and their lists of objects with one element per line.
class ManifestWriter {
 public:
  std::string format(const Export& contents) && {
    text_ = fmt::format("{{\n \"format\": \"{}\",\n \"version\": {}", kFormatName, kFormatVersion);
    // The schema takes mutable references, for the reader's sake.
    visitFields(*this, const_cast<Export&>(contents));
    return std::move(text_) + ",\n \"checksum\": \"";
  }

  template <class T>
  void operator()(std::string_view name, T& value) {
    startElement();
    text_ += fmt::format("\"{}\": ", name);
    writeValue(value);
  }
  template <class T>
  void operator()(std::string_view name, T& value, const std::type_identity_t<T>& omittedValue) {
    if (value != omittedValue) (*this)(name, value);
  }
  template <class T>
  void sparse(std::string_view name, T& value) {
    if constexpr (kIsInstance<T, std::optional>) {
      if (value) (*this)(name, *value);
    } else if (!value.empty()) {
      (*this)(name, value);
    }
  }
  template <class T>
  void withData(std::string_view name, std::vector<T>& tensors, std::vector<std::optional<ByteRange>>& ranges) {
    std::vector<WithData<T>> elements;
    for (size_t index = 0; index < tensors.size(); ++index) elements.push_back({tensors[index], ranges[index]});
    (*this)(name, elements);
  }

 private:
  void startElement() {
    const bool isFirst = text_.back() == '{' || text_.back() == '[';
    if (!isFirst) text_ += isMultiline_ ? "," : ", ";
    if (isMultiline_) text_ += '\n' + std::string(depth_, ' ');
  }

  template <class Work>
  void writeNested(std::string_view brackets, bool isMultiline, const Work& work) {
    const bool wasMultiline = std::exchange(isMultiline_, isMultiline && isMultiline_);
    text_ += brackets[0];
    ++depth_;
    work();
    --depth_;
    if (isMultiline_) text_ += '\n' + std::string(depth_, ' ');
    text_ += brackets[1];
    isMultiline_ = wasMultiline;
  }

  void writeString(std::string_view text) { text_ += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace); }

  template <class T>
  void writeValue(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      text_ += value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      const bool isExact = int64_t{value} >= -kMaxExactInteger && int64_t{value} <= kMaxExactInteger;
      isExact ? void(text_ += std::to_string(value)) : writeString(std::to_string(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      writeString(value);
    } else if constexpr (std::is_enum_v<T>) {
      const auto enumerators = listEnumerators<T>();
      const auto found = std::ranges::find(enumerators, value, &Enumerator<T>::value);
      if (found == enumerators.end()) failUnsupported("a manifest has no name for enumerator {}", int(value));
      writeString(found->name);
    } else if constexpr (std::is_same_v<T, ir::Extent>) {
      value.isDynamic() ? writeString(fmt::format("${}", value.instruction)) : writeValue(value.literal);
    } else if constexpr (kIsInstance<T, std::vector>) {
      writeNested("[]", !value.empty() && !kIsInstance<typename T::value_type, std::vector>, [&] {
        for (auto& element : value) {
          startElement();
          writeValue(element);
        }
      });
    } else if constexpr (kIsInstance<T, std::variant>) {
      writeNested("{}", false, [&] {
        text_ += fmt::format(R"("type": "{}")", listAlternatives(value)[value.index()]);
        std::visit([&](auto& alternative) { visitFields(*this, alternative); }, value);
      });
    } else {
      writeNested("{}", std::is_same_v<T, StoredPlan>, [&] { visitFields(*this, value); });
    }
  }

  std::string text_;
  int depth_ = 1;
  bool isMultiline_ = true;
};

/// Reads the fields of one JSON value. The chain of parents gives an error its path.
class ManifestReader {
 public:
  explicit ManifestReader(const Json& json) : json_(json) {}

  template <class T>
  void operator()(std::string_view name, T& value) {
    if (!readIfPresent(name, value)) failAt(fmt::format("an object with the field '{}'", name));
  }
  template <class T>
  void operator()(std::string_view name, T& value, const std::type_identity_t<T>& omittedValue) {
    if (!readIfPresent(name, value)) value = omittedValue;
  }
  template <class T>
  void sparse(std::string_view name, T& value) {
    readIfPresent(name, value);
  }
  template <class T>
  void withData(std::string_view name, std::vector<T>& tensors, std::vector<std::optional<ByteRange>>& ranges) {
    std::vector<WithData<T>> elements;
    (*this)(name, elements);
    for (WithData<T>& element : elements) {
      tensors.push_back(std::move(element.tensor));
      ranges.push_back(element.data);
    }
  }

 private:
  ManifestReader(const Json& json, const ManifestReader& parent, std::string_view name, size_t index)
      : json_(json), parent_(&parent), name_(name), index_(index) {}

  std::string formatPath() const {
    if (parent_ == nullptr) return "manifest";
    return parent_->formatPath() + (name_.empty() ? fmt::format("[{}]", index_) : fmt::format(".{}", name_));
  }
  [[noreturn]] void failAt(std::string_view expected) const { failInvalid("{} is not {}", formatPath(), expected); }

  const Json* findField(std::string_view name) const {
    if (!json_.is_object()) failAt("an object");
    const auto found = json_.find(name);
    return found == json_.end() ? nullptr : &*found;
  }

  template <class T>
  bool readIfPresent(std::string_view name, T& value) {
    const Json* field = findField(name);
    if (field != nullptr) ManifestReader(*field, *this, name, 0).readValue(value);
    return field != nullptr;
  }

  const std::string& getString() const {
    if (!json_.is_string()) failAt("a string");
    return json_.get_ref<const std::string&>();
  }

  int64_t readInteger(int64_t minimum, int64_t maximum, size_t prefixLength = 0) const {
    int64_t value = 0;
    bool isValid = json_.is_number_integer() && !(json_.is_number_unsigned() && json_.get<uint64_t>() > INT64_MAX);
    if (isValid) value = json_.get<int64_t>();
    if (json_.is_string()) {
      const std::string_view digits = std::string_view(getString()).substr(prefixLength);
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
      isValid = error == std::errc{} && end == digits.end();
    }
    if (!isValid || value < minimum || value > maximum)
      failAt(fmt::format("an integer from {} to {}", minimum, maximum));
    return value;
  }

  template <class Variant, size_t kIndex = 0>
  void readAlternative(Variant& value, std::string_view type) {
    if constexpr (kIndex == std::variant_size_v<Variant>) {
      failAt("of a known type");
    } else if (listAlternatives(value)[kIndex] == type) {
      visitFields(*this, value.template emplace<kIndex>());
    } else {
      readAlternative<Variant, kIndex + 1>(value, type);
    }
  }

  template <class T>
  void readValue(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      if (!json_.is_boolean()) failAt("true or false");
      value = json_.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(readInteger(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = getString();
    } else if constexpr (std::is_enum_v<T>) {
      const auto enumerators = listEnumerators<T>();
      const auto found = std::ranges::find(enumerators, getString(), &Enumerator<T>::name);
      if (found == enumerators.end()) failAt(fmt::format("a known name, such as '{}'", enumerators[0].name));
      value = found->value;
    } else if constexpr (std::is_same_v<T, ir::Extent>) {
      if (json_.is_string() && getString().starts_with('$')) {
        value.instruction = static_cast<int>(readInteger(0, INT32_MAX, 1));
      } else {
        readValue(value.literal);
      }
    } else if constexpr (kIsInstance<T, std::optional>) {
      readValue(value.emplace());
    } else if constexpr (kIsInstance<T, std::vector>) {
      if (!json_.is_array()) failAt("a list");
      for (size_t index = 0; index < json_.size(); ++index)
        ManifestReader(json_[index], *this, {}, index).readValue(value.emplace_back());
    } else if constexpr (kIsInstance<T, std::variant>) {
      std::string type;
      (*this)("type", type);
      readAlternative(value, type);
    } else {
      visitFields(*this, value);
    }
  }

  const Json& json_;
  const ManifestReader* parent_ = nullptr;
  std::string_view name_;
  size_t index_ = 0;
};

std::string formatManifestEnd(std::string_view start) {
  std::string line = io::makeChecksumLine(kManifestFile, start);
  line.pop_back();
  return line + "\"\n}\n";
}

Json parseJson(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    constexpr size_t kMaxMessageLength = 200;  // It quotes the last token, however long.
    const std::string_view message = error.what();
    failInvalid("not valid JSON: {}", message.substr(message.find(' ') + 1, kMaxMessageLength));
  }
}

}  // namespace

std::string formatManifest(const Export& contents) {
  const std::string start = ManifestWriter().format(contents);
  return start + formatManifestEnd(start);
}

bool isUneditedManifest(std::string_view text) {
  const size_t endLength = formatManifestEnd("").size();
  return text.size() >= endLength && text.ends_with(formatManifestEnd(text.substr(0, text.size() - endLength)));
}

Export parseManifest(std::string_view text) {
  const Json json = parseJson(text);
  ManifestReader reader(json);
  std::string format;
  reader.sparse("format", format);
  if (format != kFormatName) failInvalid("not the manifest of an export: its format is not '{}'", kFormatName);
  int64_t version = 0;
  reader("version", version);
  if (version > kFormatVersion)
    failUnsupported("the manifest has version {}, which needs a newer texelrt; this one reads up to {}", version,
                    kFormatVersion);
  if (version < 1) failInvalid("the manifest has version {}; the first is 1", version);
  Export contents;
  visitFields(reader, contents);
  return contents;
}

}  // namespace texelrt::manifest
