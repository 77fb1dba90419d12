#include "cli/json.h"

#include <nlohmann/json.hpp>

namespace texelrt::cli {

using Document = nlohmann::ordered_json;

Json::Json(std::nullptr_t) : value_(std::make_shared<Document>()) {}
Json::Json(bool value) : Json() { *value_ = value; }
Json::Json(int64_t value) : Json() { *value_ = value; }
Json::Json(double value) : Json() { *value_ = value; }
Json::Json(const std::string& text) : Json() { *value_ = text; }

Json::Json(const JsonArray& items) : Json() {
  *value_ = Document::array();
  for (const Json& item : items) value_->push_back(*item.value_);
}

Json::Json(const JsonObject& fields) : Json() {
  *value_ = Document::object();
  for (const JsonField& field : fields) (*value_)[field.key] = *field.value.value_;
}

std::string toJson(const JsonObject& object) {
  // Names from a model need not be valid UTF-8.
  return Json(object).value_->dump(-1, ' ', false, Document::error_handler_t::replace);
}

}  // namespace texelrt::cli
