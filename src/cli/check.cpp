#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/settings.h"

namespace texelrt::cli {
namespace {

std::string formatDeclaredType(const ValueInfo& value) {
  return fmt::format("{}{}{}", value.isOptional ? "optional " : "", value.isSequence ? "sequence of " : "",
                     value.type ? toString(*value.type) : "?");
}

std::string formatDeclaredShape(const ValueInfo& value) {
  if (!value.shape) return "of any shape";
  std::vector<std::string> axes;
  for (const Dimension& axis : *value.shape) {
    axes.push_back(axis.size ? std::to_string(*axis.size) : axis.name.empty() ? "?" : axis.name);
  }
  return "[" + formatNameList(axes, axes.size()) + "]";
}

JsonArray convertValuesToJson(const std::vector<ValueInfo>& values) {
  JsonArray array;
  for (const ValueInfo& value : values) {
    JsonArray axes;
    for (const Dimension& axis : value.shape.value_or(std::vector<Dimension>{})) {
      axes.push_back(axis.size ? Json(*axis.size) : axis.name.empty() ? Json() : Json(axis.name));
    }
    array.push_back(JsonObject{
        {"name", value.name}, {"type", formatDeclaredType(value)}, {"shape", value.shape ? Json(axes) : Json()}});
  }
  return array;
}

/// One line for each reason, which names the operator, in the order of the first nodes.
void printUnsupportedNodes(const std::vector<UnsupportedNode>& unsupported) {
  constexpr size_t kMaxListedNodes = 3;
  std::map<std::string, std::vector<std::string>> nodesByReason;
  for (const auto& [node, reason] : unsupported) nodesByReason[reason].push_back("'" + node + "'");
  for (const UnsupportedNode& first : unsupported) {
    const auto group = nodesByReason.extract(first.reason);
    if (!group) continue;
    const std::vector<std::string>& nodes = group.mapped();
    printLine("{:<12} {} ({} {}: {})", "unsupported", first.reason, nodes.size(), nodes.size() == 1 ? "node" : "nodes",
              formatNameList(nodes, kMaxListedNodes));
  }
}

class CheckCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{{"MODEL", &path_, "An ONNX file or a case directory"},
                               {"--run", &runs_, "Also compile the shaders and run once"}} +
           inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    const Model model = loadModel(path_);
    const std::vector<UnsupportedNode> unsupported = findUnsupportedNodes(model);
    JsonArray unsupportedEntries;
    for (const auto& [node, reason] : unsupported)
      unsupportedEntries.push_back(JsonObject{{"node", node}, {"reason", reason}});
    JsonObject summary = {{"inputs", convertValuesToJson(model.inputs())},
                          {"outputs", convertValuesToJson(model.outputs())},
                          {"unsupported", unsupportedEntries}};
    if (!settings_.json()) {
      printValues("input", model.inputs());
      if (!model.optionalInputs().empty())
        printLine("{:<12} {} with defaults", "inputs", model.optionalInputs().size());
      printValues("output", model.outputs());
      printUnsupportedNodes(unsupported);
    }
    if (unsupported.empty()) reportPlan(model, summary);
    if (settings_.json()) printJson(summary);
    if (unsupported.empty()) return ExitStatus::Success;
    printNote(fmt::format("{} node(s) of '{}' cannot run", unsupported.size(), path_));
    return ExitStatus::BadInput;
  }

 private:
  static void printValues(std::string_view role, const std::vector<ValueInfo>& values) {
    for (const ValueInfo& value : values)
      printLine("{:<12} {}: {} {}", role, value.name, formatDeclaredType(value), formatDeclaredShape(value));
  }

  static PlanSummary runModel(Session& session, const Inputs& inputs) {
    showProgress("compiling and running");
    const RunReport report = session.profile(inputs);
    return {std::ssize(report.passes), report.hostNodes, report.weightBytes, report.activationBytes};
  }

  void reportPlan(const Model& model, JsonObject& summary) const {
    const Inputs inputs = inputs_.read(path_, model).inputs;
    Session session(model, Device(settings_.device(model)), settings_.session());
    const PlanSummary plan = runs_ ? runModel(session, inputs) : session.inspect(inputs);
    summary.insert(summary.end(), {{"hostNodes", plan.hostNodes},
                                   {"passes", plan.passCount},
                                   {"weightBytes", plan.weightBytes},
                                   {"activationBytes", plan.activationBytes},
                                   {"estimated", plan.isEstimate}});
    if (!plan.incompleteReason.empty()) {
      printNote("the figures cover only the start of the model; with the assumed values, " + plan.incompleteReason);
    }
    if (settings_.json()) return;
    printLine("{:<12} {}", "device", describeDevice(session.device().info()));
    printLine("{:<12} {}", "host nodes", plan.hostNodes.empty() ? "none" : formatNameList(plan.hostNodes, SIZE_MAX));
    printLine("{:<12} {}", "passes", plan.passCount);
    printLine("{:<12} {} of weights, {} of activations", "memory", formatBytes(plan.weightBytes),
              formatBytes(plan.activationBytes));
    if (plan.isEstimate)
      printLine("{:<12} shapes or branches depend on computed values, which were assumed; --run computes them",
                "estimated");
  }

  bool runs_ = false;
  std::string path_;
  InputSource inputs_;
  Settings settings_;
};

const Registration kCheck(std::make_unique<CheckCommand>(), "check",
                          "Show a model's inputs, outputs, unsupported nodes, host nodes, passes and memory",
                          {"model.onnx", "model.onnx --shape input=1x3x224x224 --limits es3-min"});

}  // namespace
}  // namespace texelrt::cli
