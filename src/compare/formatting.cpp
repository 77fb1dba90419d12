#include "compare/formatting.h"

#include <fmt/core.h>

namespace texelrt::parity {

TableRow makeTableHeader() {
  return {"tensor", "node", "side", "result", "abs", "rel", "ULP", "NaN", "inf", "worst element"};
}

TableRow makeTableRow(const Comparison& comparison, const TensorComparison& tensor) {
  const auto formatCounts = [](int64_t count, int64_t referenceCount) {
    return count == referenceCount ? std::to_string(count) : fmt::format("{} vs {}", count, referenceCount);
  };
  const auto& worst = tensor.worst;
  return {tensor.name,
          tensor.node.empty() ? "" : fmt::format("{} ({})", tensor.node, tensor.opType),
          comparison.labels[tensor.side],
          tensor.difference.match ? "ok" : "DIFFERS",
          fmt::format("{:.2g}", tensor.difference.maxAbsolute),
          fmt::format("{:.2g}", tensor.maxRelative),
          std::to_string(tensor.maxUlp),
          formatCounts(tensor.nonFinite.nanCount, tensor.referenceNonFinite.nanCount),
          formatCounts(tensor.nonFinite.infinityCount, tensor.referenceNonFinite.infinityCount),
          worst ? fmt::format("{}: {:.9g} vs {:.9g}", toString(worst->index), worst->value, worst->reference)
                : tensor.difference.description};
}

std::string describeFinding(const Finding& finding) {
  return fmt::format("Node '{}' ({}): {}.", finding.tensor.node, finding.tensor.opType, finding.explanation);
}

}  // namespace texelrt::parity
