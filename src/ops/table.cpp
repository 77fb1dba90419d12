#include "ops/table.h"

#include <map>

#include "base/error_context.h"
#include "ops/builders.h"

namespace texelrt::ops {
namespace {

const Operator* findOperator(std::string_view domain, std::string_view name) {
  static const auto kByName = [] {
    std::map<std::pair<std::string_view, std::string_view>, const Operator*> byName;
    for (const Family& family : getFamilies()) {
      for (const Operator& entry : family.operators) byName[{entry.name, entry.domain}] = &entry;
    }
    return byName;
  }();
  const auto found = kByName.find({name, domain});
  return found == kByName.end() ? nullptr : found->second;
}

bool containsWord(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::string_view first = words.substr(0, words.find(' '));
    if (first == word) return true;
    words.remove_prefix(std::min(first.size() + 1, words.size()));
  }
  return false;
}

void checkAttribute(const Operator& entry, const std::string& name, const model::Attribute& attribute) {
  if (!containsWord(entry.attributes, name)) failUnsupported("attribute '{}' of {} is not supported", name, entry.name);
  // The "type" attribute of Optional only describes an absent value, so any content is accepted.
  if (const auto* unsupported = std::get_if<model::UnsupportedAttribute>(&attribute); unsupported && name != "type") {
    failUnsupported("attribute '{}' of {}: {}", name, entry.name, unsupported->description);
  }
  const auto* typeCode = std::get_if<int64_t>(&attribute);
  if (typeCode != nullptr && *typeCode != 0 && containsWord("to dtype output_dtype output_datatype", name)) {
    withErrorContext(fmt::format("attribute '{}' of {}", name, entry.name),
                     [&] { return model::dataTypeFromOnnx(*typeCode); });
  }
}

}  // namespace

const std::vector<Family>& getFamilies() {
  static const std::vector<Family> kFamilies =
      joinLists(joinLists(getTensorFamilies(), getNetworkFamilies()), getMicrosoftFamilies());
  return kFamilies;
}

const Operator& getOperator(const model::Node& node) {
  const Operator* entry = findOperator(node.domain, node.opType);
  if (entry == nullptr) {
    failUnsupported("operator {}{}{} is not supported", node.domain, node.domain.empty() ? "" : ".", node.opType);
  }
  if (node.opset < entry->opsets.first || node.opset > entry->opsets.last) {
    failUnsupported("{} is supported in opsets {} to {}, not in opset {}", node.opType, entry->opsets.first,
                    entry->opsets.last, node.opset);
  }
  if (std::ssize(node.inputs) > entry->maxInputs) {
    failInvalid("{} takes at most {} inputs, not {}", node.opType, entry->maxInputs, node.inputs.size());
  }
  for (const auto& [name, attribute] : node.attributes) checkAttribute(*entry, name, attribute);
  return *entry;
}

Value applyOperator(Context& c, std::string_view name, const Values& inputs, Attributes attributes, int64_t opset) {
  const model::Node node{.name = c.getNode().name,
                         .opType = std::string(name),
                         .opset = opset,
                         .outputs = {"output"},
                         .attributes = std::move(attributes)};
  std::vector<NodeValue> arguments;
  for (const Value input : inputs) arguments.push_back({input});
  Context context(c.getLowerer(), node, std::move(arguments));
  context.setOutput(0, getOperator(node).lower(context));
  return context.collectOutputs()[0].tensor;
}

}  // namespace texelrt::ops
