// Fields that ONNX added after 1.12. Under an older schema, protobuf keeps them as unknown fields.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "base/fail.h"

namespace texelrt::model {

template <class Proto>
std::vector<std::string> getUnknownStringFields(const Proto& proto, int number) {
  std::vector<std::string> values;
  for (int index = 0; index < proto.unknown_fields().field_count(); ++index) {
    const auto& field = proto.unknown_fields().field(index);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  return values;
}

/// The `overload` field of a NodeProto or FunctionProto, which distinguishes functions with the same name.
template <class Proto>
std::string getOverload(const Proto& proto) {
  if constexpr (requires { proto.overload(); }) {
    return proto.overload();
  } else {
    const auto values = getUnknownStringFields(proto, std::is_same_v<Proto, onnx::NodeProto> ? 8 : 13);
    return values.empty() ? "" : values.back();
  }
}

template <class Function>
std::vector<onnx::AttributeProto> getDefaultAttributes(const Function& function) {
  if constexpr (requires { function.attribute_proto(); }) {
    return {function.attribute_proto().begin(), function.attribute_proto().end()};
  } else {
    std::vector<onnx::AttributeProto> defaults;
    for (const std::string& bytes : getUnknownStringFields(function, 11)) {
      if (!defaults.emplace_back().ParseFromString(bytes)) failInvalid("function '{}' is damaged", function.name());
    }
    return defaults;
  }
}

}  // namespace texelrt::model
