// A write-only JSON value. The wrapper confines nlohmann-json's templates to one translation unit.
#pragma once

#include <concepts>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace texelrt::cli {

class Json;
struct JsonField;
using JsonArray = std::vector<Json>;
using JsonObject = std::vector<JsonField>;

class Json {
 public:
  Json(std::nullptr_t = nullptr);
  Json(bool value);
  Json(int64_t value);
  Json(double value);
  Json(const std::string& text);
  Json(const JsonArray& items);
  Json(const JsonObject& fields);
  Json(std::integral auto value) : Json(static_cast<int64_t>(value)) {}
  Json(const char* text) : Json(std::string(text)) {}
  template <class Item>
  Json(const std::vector<Item>& items) : Json(JsonArray(items.begin(), items.end())) {}

 private:
  friend std::string toJson(const JsonObject& object);
  std::shared_ptr<nlohmann::ordered_json> value_;
};

struct JsonField {
  std::string key;
  Json value;
};

/// Serializes to one line. NaN and infinities become null.
std::string toJson(const JsonObject& object);

}  // namespace texelrt::cli
