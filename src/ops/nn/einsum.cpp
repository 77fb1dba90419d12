// Einsum as a chain of matrix products.
#include <map>

#include "ops/nn/families.h"
#include "ops/nn/matmul.h"

namespace texelrt::ops {
namespace {

/// A letter's label is its character code. The axes of an ellipsis are labeled backwards from -1, so that they
/// broadcast.
using Labels = std::vector<int>;
using Extents = std::map<int, Dim>;

constexpr size_t kMaxOperands = 64;

bool hasLabel(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

/// The elements of `labels` that are in `others` if `shared`, and otherwise those that are not.
Labels filterLabels(Labels labels, const Labels& others, bool shared) {
  std::erase_if(labels, [&](int label) { return hasLabel(others, label) != shared; });
  return labels;
}

/// `getEllipsisRank` returns the number of axes that an ellipsis covers, given the term's letter count.
Labels parseTerm(std::string_view term, const std::function<int(int letters)>& getEllipsisRank) {
  const size_t dots = term.find("...");
  Labels labels;
  for (size_t index = 0; index < term.size(); ++index) {
    if (index == dots) {
      for (int label = -getEllipsisRank(static_cast<int>(term.size()) - 3); label < 0; ++label) labels.push_back(label);
      index += 2;
    } else if ((term[index] >= 'a' && term[index] <= 'z') || (term[index] >= 'A' && term[index] <= 'Z')) {
      labels.push_back(term[index]);
    } else {
      failInvalid("equation term '{}' must consist of letters and at most one ellipsis", term);
    }
  }
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parseEquation(std::string text, const Values& operands) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  if (std::ranges::count(terms, ',') + 1 != std::ssize(operands)) {
    failInvalid("equation '{}' must have one term for each of the {} inputs", text, operands.size());
  }
  Equation equation;
  std::map<int, int> uses;
  for (const Value operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    equation.inputs.push_back(parseTerm(term, [&](int letters) { return operand.rank() - letters; }));
    if (std::ssize(equation.inputs.back()) != operand.rank()) {
      failInvalid("equation term '{}' does not match the rank of shape {}", term, toString(operand.shape()));
    }
    for (const int label : equation.inputs.back()) ++uses[label];
  }
  if (arrow == std::string::npos) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) equation.output.push_back(label);
    }
    return equation;
  }
  equation.output = parseTerm(text.substr(arrow + 2), [&](int) { return uses.empty() ? 0 : -uses.begin()->first; });
  for (const int label : equation.output) {
    if (!uses.contains(label) || std::ranges::count(equation.output, label) > 1) {
      failInvalid("output label '{}' of equation '{}' must occur in an input, and only once in the output", char(label),
                  text);
    }
  }
  return equation;
}

/// A tensor with a distinct label on each axis.
struct LabeledTensor {
  Value value;
  Labels labels;
};

class EinsumContractor {
 public:
  EinsumContractor(Graph& graph, const Values& operands, const Equation& equation)
      : graph_(graph), output_(equation.output) {
    for (size_t n = 0; n < operands.size(); ++n) {
      requireSameType(requireNumeric(operands[0], "input 0"), operands[n]);
      for (int axis = 0; axis < operands[n].rank(); ++axis) {
        Dim& extent = extents_.try_emplace(equation.inputs[n][axis], 1).first->second;
        extent = broadcastShapes({extent}, {operands[n].dim(axis)})[0];
      }
    }
    for (size_t n = 0; n < operands.size(); ++n) pending_.push_back(takeDiagonal(operands[n], equation.inputs[n]));
  }

  Value contract() {
    LabeledTensor result = popOperand(0);
    while (!pending_.empty()) {
      const auto estimateCost = [&](const LabeledTensor& other) {
        double cost = 1;
        for (const int label : joinLists(result.labels, filterLabels(other.labels, result.labels, false))) {
          cost *= static_cast<double>(extents_.at(label).getSizeHint());
        }
        return cost;
      };
      result = multiply(result, popOperand(std::ranges::min_element(pending_, {}, estimateCost) - pending_.begin()));
    }
    return permute(sumUnusedLabels(result, output_), output_);
  }

 private:
  LabeledTensor popOperand(ptrdiff_t index) {
    const LabeledTensor tensor = pending_[index];
    pending_.erase(pending_.begin() + index);
    return tensor;
  }

  Dims getShape(const Labels& labels) const {
    Dims shape;
    for (const int label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  /// Permutes `x` from labels `from` to labels `to`. An axis that is not in `to` is read at index 0.
  Value relabel(Value x, const Labels& from, const Labels& to) const {
    return graph_.map(getShape(to), [&](const Index& i) {
      Index index;
      for (const int label : from)
        index.push_back(hasLabel(to, label) ? i[std::ranges::find(to, label) - to.begin()] : Expr(0));
      return x.broadcastAt(index);
    });
  }
  Value permute(const LabeledTensor& tensor, const Labels& order) const {
    return relabel(tensor.value, tensor.labels, order);
  }

  /// Takes the diagonal for a repeated label, and drops the axes that are only broadcast.
  LabeledTensor takeDiagonal(Value x, const Labels& labels) const {
    Labels kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!hasLabel(kept, labels[axis]) && x.dim(axis) == extents_.at(labels[axis])) kept.push_back(labels[axis]);
    }
    return {relabel(x, labels, kept), kept};
  }

  LabeledTensor sumUnusedLabels(const LabeledTensor& tensor, const Labels& needed) const {
    Axes summed = makeAxisRange(0, tensor.value.rank());
    std::erase_if(summed, [&](int axis) { return hasLabel(needed, tensor.labels[axis]); });
    if (summed.empty()) return tensor;
    return {reduceAxes(graph_, tensor.value, summed, false, Combiner::Sum), filterLabels(tensor.labels, needed, true)};
  }

  LabeledTensor multiply(LabeledTensor a, LabeledTensor b) const {
    Labels needed = output_;
    for (const LabeledTensor& later : pending_) needed = joinLists(needed, later.labels);
    a = sumUnusedLabels(a, joinLists(needed, b.labels));
    b = sumUnusedLabels(b, joinLists(needed, a.labels));

    const Labels shared = filterLabels(a.labels, b.labels, true);
    const Labels batch = filterLabels(shared, needed, true), inner = filterLabels(shared, needed, false);
    const Labels rows = filterLabels(a.labels, shared, false), columns = filterLabels(b.labels, shared, false);
    const Labels all = joinLists(joinLists(batch, rows), columns);
    if (inner.empty()) return {mapElementwise(graph_, permute(a, all), permute(b, all), std::multiplies()), all};

    const auto reshapeToMatrices = [&](const LabeledTensor& tensor, const Labels& rowLabels,
                                       const Labels& columnLabels) {
      return reshape(graph_, permute(tensor, joinLists(joinLists(batch, rowLabels), columnLabels)),
                     joinLists(getShape(batch), {product(getShape(rowLabels)), product(getShape(columnLabels))}));
    };
    const Value result =
        multiplyMatrices(graph_, reshapeToMatrices(a, rows, inner), reshapeToMatrices(b, inner, columns));
    return {reshape(graph_, result, getShape(all)), all};
  }

  Graph& graph_;
  Labels output_;
  Extents extents_;
  std::vector<LabeledTensor> pending_;
};

Value lowerEinsum(Context& c) {
  const Values operands = c.getInputs();
  return EinsumContractor(c.graph, operands, parseEquation(c.readString("equation"), operands)).contract();
}

}  // namespace

Family getEinsumFamily() {
  static constexpr Operator kOperators[] = {
      {"Einsum", 12, kMaxOperands, "equation", lowerEinsum, "At most 64 operands."}};
  return {"Einstein summation", kOperators};
}

}  // namespace texelrt::ops
