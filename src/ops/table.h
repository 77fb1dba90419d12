// The operator table. Each family's source file defines its own entries.
#pragma once

#include <span>
#include <string_view>

#include "ops/context.h"

namespace texelrt::ops {

/// The newest opset of the default domain that the lowerings implement.
inline constexpr int64_t kNewestOpset = 29;

/// The opsets whose definitions of an operator its lowering implements, inclusive.
struct OpsetRange {
  constexpr OpsetRange(int64_t first, int64_t last = kNewestOpset) : first(first), last(last) {}  // NOLINT: implicit

  int64_t first;
  int64_t last;
};

/// Returns output 0, or null if it set that output through the context, as it does any further outputs.
using Lowering = Value (*)(Context& c);

struct Operator {
  std::string_view name;
  OpsetRange opsets;
  int maxInputs;                ///< The maximum over `opsets`.
  std::string_view attributes;  ///< The union over `opsets`, separated by spaces.
  Lowering lower;
  std::string_view note{};  ///< For docs/operators.md: what is refused, and what runs on the host.
  std::string_view domain{};
};

/// The entry of an operator in ONNX Runtime's domain, which has one version.
constexpr Operator makeMicrosoftOperator(std::string_view name, int maxInputs, std::string_view attributes,
                                         Lowering lower, std::string_view note = {}) {
  return {name, {1, 1}, maxInputs, attributes, lower, note, "com.microsoft"};
}

/// For `maxInputs`.
inline constexpr int kVariadic = std::numeric_limits<int>::max();

struct Family {
  std::string_view title;
  std::span<const Operator> operators;
};

std::vector<Family> getTensorFamilies();     ///< Those in tensor/.
std::vector<Family> getNetworkFamilies();    ///< Those in nn/.
std::vector<Family> getMicrosoftFamilies();  ///< Those in microsoft/.
const std::vector<Family>& getFamilies();

/// The entry that lowers `node`. Throws if there is none, or if the node's opset or an attribute is unsupported.
const Operator& getOperator(const model::Node& node);

/// Lowers the default domain's operator `name` as a part of the node of `c`, and returns its first output. A null input
/// is omitted.
Value applyOperator(Context& c, std::string_view name, const Values& inputs, Attributes attributes = {},
                    int64_t opset = kNewestOpset);

}  // namespace texelrt::ops
