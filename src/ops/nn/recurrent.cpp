// RNN, GRU and LSTM. The inputs of all time steps are projected by one matrix product before the loop, and the two
// directions run as a batch. The gates of a hidden unit are adjacent columns of a step's product, so they share a
// texel, and the cell is computed in that product's epilogue.
#include "ops/nn/recurrent.h"

#include <cctype>

#include "ir/loop.h"
#include "ops/activations.h"
#include "ops/nn/families.h"
#include "ops/nn/matmul.h"

namespace texelrt::ops {
namespace {

/// Each activation consumes entries of activation_alpha and activation_beta only if it has those parameters.
std::vector<UnaryFunction> readActivations(Context& c, const std::vector<std::string>& defaults, int64_t directions) {
  std::vector<std::string> names =
      c.readStrings("activations", directions == 2 ? joinLists(defaults, defaults) : defaults);
  if (names.size() < defaults.size() * directions || names.size() > defaults.size() * 2) {
    failInvalid("activations must have {} entries, not {}", defaults.size() * directions, names.size());
  }
  const auto makeReader = [&](std::string_view attribute) {
    return [list = c.readFloats(attribute), next = size_t{0}](double defaultValue) mutable -> double {
      return next < list.size() ? list[next++] : defaultValue;
    };
  };
  auto alpha = makeReader("activation_alpha"), beta = makeReader("activation_beta");
  const auto parse = [&](std::string name) -> UnaryFunction {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (name == "relu") return relu;
    if (name == "tanh") return [](const Expr& x) { return tanh(x); };
    if (name == "sigmoid") return sigmoid;
    if (name == "softsign") return softsign;
    if (name == "softplus") return softplus;
    if (name == "elu") return [a = alpha(1)](const Expr& x) { return elu(x, a); };
    if (name == "leakyrelu") return [a = alpha(0.01)](const Expr& x) { return leakyRelu(x, a); };
    if (name == "thresholdedrelu") return [a = alpha(1)](const Expr& x) { return thresholdedRelu(x, a); };
    if (name == "affine") return [a = alpha(1), b = beta(0)](const Expr& x) { return x * a + b; };
    if (name == "scaledtanh") return [a = alpha(1), b = beta(1)](const Expr& x) { return tanh(x * b) * a; };
    if (name == "hardsigmoid") return [a = alpha(0.2), b = beta(0.5)](const Expr& x) { return hardSigmoid(x, a, b); };
    failUnsupported("activations contains the unknown function '{}'", name);
  };
  std::vector<UnaryFunction> activations;
  for (const std::string& name : names) activations.push_back(parse(name));
  return activations;
}

/// The parts common to RNN, GRU and LSTM. The indices `i` below are [directions, batch, hidden].
class Recurrence {
 public:
  /// The state before a step, and the index of that step.
  struct Step {
    Expr index;
    Graph::Element hidden;
    Graph::Element cell;
  };
  struct NextState {
    Expr hidden;
    Expr cell{};  ///< Only an LSTM has one.
  };
  using CellFunction = std::function<NextState(const Index& i)>;

  /// A step's product has `columnsPerUnit` columns for each hidden unit, and so has the state that it computes.
  Recurrence(Context& c, Value inputWeights, Value recurrentWeights, int64_t gateCount, int64_t columnsPerUnit,
             const std::vector<std::string>& defaultActivations, const OperandTransform& transformOperand = {})
      : c_(c),
        graph_(c.graph),
        batchFirst_(c.readBool("layout")),
        activationsPerDirection_(defaultActivations.size()),
        gateCount_(gateCount),
        columnsPerUnit_(columnsPerUnit) {
    const std::string_view direction = c.readEnum("direction", {"forward", "reverse", "bidirectional"});
    reversed_ = direction == "reverse";
    directions_ = direction == "bidirectional" ? 2 : 1;
    activations_ = readActivations(c, defaultActivations, directions_);
    if (c.hasAttribute("clip")) clip_ = c.readFloat("clip");

    const Value x = convertLayout(requireRank(requireFloat(c.getInput(0), "X"), 3, "X"));
    length_ = x.dim(0);
    batch_ = x.dim(1);
    hiddenSize_ =
        requireCount(c.readInt("hidden_size", requireRank(recurrentWeights, 3, "R").dim(2)), 1, "hidden_size");
    const Dim gatesWidth = hiddenSize_ * gateCount;
    checkParameter(inputWeights, {directions_, gatesWidth, x.dim(2)}, "W");
    recurrentWeights_ = checkParameter(recurrentWeights, {directions_, gatesWidth, hiddenSize_}, "R");
    Value inputBias;
    if (c.hasInput(3)) {
      const Value bias = checkParameter(c.getInput(3), {directions_, gatesWidth * 2}, "B");
      inputBias = interleaveGates(slice(graph_, bias, 1, 0, gatesWidth), 0, gateCount, getProjectedColumnsPerUnit());
      recurrentBias_ =
          interleaveGates(slice(graph_, bias, 1, gatesWidth, gatesWidth), 0, gateCount, getProjectedColumnsPerUnit());
    }
    if (c.hasInput(4))
      lengths_ =
          checkIndices(graph_, requireShape(c.getInput(4), {batch_}, "sequence_lens"), length_ + 1, "sequence_lens");
    const Value rows = reshape(graph_, x, {length_ * batch_, x.dim(2)});
    projected_ = multiplyMatrices(
        graph_, transformOperand ? transformOperand(rows) : rows,
        transposeMatrices(graph_, interleaveGates(inputWeights, 0, gateCount, getProjectedColumnsPerUnit())));
    if (inputBias) {
      projected_ =
          graph_.map(projected_.shape(), [&](const Index& i) { return projected_.at(i) + inputBias.at({i[0], i[2]}); });
    }
  }

  Dims getStateShape() const { return {directions_, batch_, hiddenSize_}; }
  Dim getHiddenSize() const { return hiddenSize_; }

  Value checkParameter(Value parameter, const Dims& shape, std::string_view operandName) const {
    return requireType(requireShape(parameter, shape, operandName), c_.getInput(0).type(), operandName);
  }

  Value getInitialState(int inputIndex, std::string_view operandName) const {
    if (!c_.hasInput(inputIndex)) return fill(graph_, getStateShape(), ir::literal(projected_.type(), 0.0));
    return convertLayout(checkParameter(
        c_.getInput(inputIndex), batchFirst_ ? Dims{batch_, directions_, hiddenSize_} : getStateShape(), operandName));
  }

  /// The product of a state with the recurrent weights of some gates.
  struct StateProjection {
    Value products;  ///< [directions, batch, hidden × columnsPerUnit]
    int64_t firstGate;
    int64_t columnsPerUnit;
  };
  StateProjection projectState(const Graph::Element& state, int64_t firstGate, int64_t count,
                               int64_t columnsPerUnit) const {
    const Value weights =
        transposeMatrices(graph_, interleaveGates(recurrentWeights_, firstGate, count, columnsPerUnit));
    const Value products = graph_.contract(
        ir::Contraction::MatMul, {directions_, batch_, hiddenSize_ * columnsPerUnit}, {hiddenSize_},
        [&](const Index& i, const Index& k) { return state(replaceAt(i, 2, k[0])); },
        [&](const Index& i, const Index& k) { return weights.at(replaceAt(i, 1, k[0])); });
    return {products, firstGate, columnsPerUnit};
  }

  /// The input projection of a gate, with its bias.
  Expr loadInputProjection(const Step& step, const Index& i, int64_t gate) const {
    return projected_.at({i[0], getTimeIndex(step.index, i) * batch_ + i[1], getProjectedColumn(i, gate)});
  }
  /// The recurrent projection of a gate, with its bias.
  Expr loadStateProjection(const StateProjection& projection, const Index& i, int64_t gate) const {
    const Expr sum =
        projection.products.at(replaceAt(i, 2, i[2] * projection.columnsPerUnit + (gate - projection.firstGate)));
    return recurrentBias_ ? sum + recurrentBias_.at({i[0], getProjectedColumn(i, gate)}) : sum;
  }
  Expr computePreActivation(const Step& step, const StateProjection& projection, const Index& i, int64_t gate) const {
    return loadInputProjection(step, i, gate) + loadStateProjection(projection, i, gate);
  }

  Expr activate(size_t selector, const Expr& x, const Index& i) const {
    return select(equal(i[0], 0), activations_[selector](x),
                  activations_[selector + (directions_ - 1) * activationsPerDirection_](x));
  }
  Expr activateGate(size_t selector, const Expr& x, const Index& i) const {
    return activate(selector, clip_ ? clamp(x, -*clip_, *clip_) : x, i);
  }

  /// Runs `lowerStep` for each time step. Sets Y_h, and Y_c if there is an `initialCell`, and returns Y.
  Value lowerSteps(Value initialCell, const std::function<CellFunction(const Step&)>& lowerStep) {
    const Value initialHidden = getInitialState(5, "initial_h");
    const auto loadFrom = [](Value tensor) { return [tensor](const Index& i) { return tensor.at(i); }; };
    const auto advance = [&](const Step& step) {
      return packState([&, computeCell = lowerStep(step)](const Index& i) {
        // A sequence that has ended retains its state.
        const NextState next = computeCell(i);
        const Expr isActive = isRunning(step.index, i);
        return NextState{select(isActive, next.hidden, step.hidden(i)),
                         initialCell ? select(isActive, next.cell, step.cell(i)) : Expr()};
      });
    };
    const Value initialState = packState(
        [&](const Index& i) { return NextState{initialHidden.at(i), initialCell ? initialCell.at(i) : Expr()}; });

    Value finalState = initialState;
    Value history;
    if (length_.is(1)) {
      finalState = advance({0, loadFrom(initialHidden), loadFrom(initialCell)});
      history = unsqueeze(graph_, finalState, 0);
    } else if (length_ == 0) {
      history = expand(graph_, finalState, joinLists({length_}, finalState.shape()));
    } else {
      ir::LoopBuilder loop(graph_, length_);
      const Value state = loop.addState(initialState);
      loop.setNext(
          state, advance({loop.getIndex().at({}), unpackState(state, kHiddenColumn), unpackState(state, kCellColumn)}));
      loop.finish({state});
      finalState = loop.getFinalValue(state);
      history = loop.getHistory(state);
    }
    c_.setOutput(1, convertLayout(graph_.map(getStateShape(), unpackState(finalState, kHiddenColumn))));
    if (initialCell) c_.setOutput(2, convertLayout(graph_.map(getStateShape(), unpackState(finalState, kCellColumn))));
    if (!c_.hasOutput(0)) return {};
    const Value y = graph_.map(joinLists({length_}, getStateShape()), [&](const Index& outputIndex) {
      const Index i = sliceList(outputIndex, 1);
      return select(isRunning(outputIndex[0], i),
                    unpackState(history, kHiddenColumn)(replaceAt(outputIndex, 0, getTimeIndex(outputIndex[0], i))), 0);
    });
    return batchFirst_ ? moveAxis(graph_, y, 2, 0) : y;
  }

 private:
  /// Among the state's columns for one hidden unit.
  static constexpr int64_t kHiddenColumn = 0;
  static constexpr int64_t kCellColumn = 1;

  Value packState(const CellFunction& compute) const {
    return graph_.map({directions_, batch_, hiddenSize_ * columnsPerUnit_}, [&](const Index& i) {
      const auto [hidden, cell] = compute(replaceAt(i, 2, i[2] / columnsPerUnit_));
      return cell.isDefined() ? select(equal(i[2] % columnsPerUnit_, kCellColumn), cell, hidden) : hidden;
    });
  }
  Graph::Element unpackState(Value state, int64_t column) const {
    return [state, column, stride = columnsPerUnit_](Index i) {
      i.back() = i.back() * stride + column;
      return state.at(std::move(i));
    };
  }

  /// Three gates are padded to a texel.
  int64_t getProjectedColumnsPerUnit() const { return gateCount_ == 1 ? 1 : 4; }
  Expr getProjectedColumn(const Index& i, int64_t gate) const { return i[2] * getProjectedColumnsPerUnit() + gate; }

  /// Reorders axis 1 from [gate, hidden] to [hidden, columnsPerUnit]. Columns past `count` repeat the last gate.
  Value interleaveGates(Value x, int64_t firstGate, int64_t count, int64_t columnsPerUnit) const {
    return graph_.map(replaceAt(x.shape(), 1, hiddenSize_ * columnsPerUnit), [&](const Index& i) {
      const Expr gate = ir::minimum(i[1] % columnsPerUnit, count - 1) + firstGate;
      return x.at(replaceAt(i, 1, gate * hiddenSize_ + i[1] / columnsPerUnit));
    });
  }

  Value convertLayout(Value x) const { return batchFirst_ ? moveAxis(graph_, x, 1, 0) : x; }
  Expr isRunning(const Expr& step, const Index& i) const {
    return lengths_ ? step < lengths_.at({i[1]}) : ir::boolean(true);
  }

  /// Maps a step to the time index that it processes. The mapping is its own inverse.
  Expr getTimeIndex(const Expr& step, const Index& i) const {
    const Expr backward = ir::maximum((lengths_ ? lengths_.at({i[1]}) : Expr(length_)) - 1 - step, 0);
    return reversed_ ? backward : select(equal(i[0], 0), step, backward);
  }

  Context& c_;
  Graph& graph_;
  bool batchFirst_;
  size_t activationsPerDirection_;
  int64_t gateCount_;
  int64_t columnsPerUnit_;
  bool reversed_;
  int64_t directions_;
  std::vector<UnaryFunction> activations_;
  std::optional<double> clip_;
  Dim length_, batch_, hiddenSize_;
  Value recurrentWeights_, recurrentBias_, lengths_;
  Value projected_;  ///< [directions, time × batch, hidden × gates], with the input bias.
};

using Step = Recurrence::Step;
using NextState = Recurrence::NextState;

Value lowerRnn(Context& c) {
  Recurrence layer(c, c.getInput(1), c.getInput(2), 1, 1, {"Tanh"});
  return layer.lowerSteps({}, [&](const Step& step) {
    return [&, projection = layer.projectState(step.hidden, 0, 1, 1)](const Index& i) {
      return NextState{layer.activateGate(0, layer.computePreActivation(step, projection, i, 0), i)};
    };
  });
}

// Without linear_before_reset, the candidate's product depends on the reset gate, so a step has two products in a row.
Value lowerGru(Context& c) {
  enum Gate { kUpdate, kReset, kCandidate };
  const bool linearBeforeReset = c.readBool("linear_before_reset");
  Recurrence layer(c, c.getInput(1), c.getInput(2), 3, linearBeforeReset ? 4 : 1, {"Sigmoid", "Tanh"});
  return layer.lowerSteps({}, [&](const Step& step) {
    const auto projection = layer.projectState(step.hidden, 0, linearBeforeReset ? 3 : 2, linearBeforeReset ? 4 : 2);
    const auto gate = [&layer, &step, projection](const Index& i, Gate selector) {
      return layer.activateGate(0, layer.computePreActivation(step, projection, i, selector), i);
    };
    auto candidateProjection = projection;
    if (!linearBeforeReset) {
      const Value resetState =
          c.graph.map(layer.getStateShape(), [&](const Index& i) { return gate(i, kReset) * step.hidden(i); });
      candidateProjection = layer.projectState([&](const Index& i) { return resetState.at(i); }, kCandidate, 1, 1);
    }
    return [&layer, &step, gate, candidateProjection, linearBeforeReset](const Index& i) {
      const Expr product = layer.loadStateProjection(candidateProjection, i, kCandidate);
      const Expr recurrentTerm = linearBeforeReset ? gate(i, kReset) * product : product;
      const Expr candidate = layer.activateGate(1, layer.loadInputProjection(step, i, kCandidate) + recurrentTerm, i);
      const Expr update = gate(i, kUpdate);
      return NextState{(1.0 - update) * candidate + update * step.hidden(i)};
    };
  });
}

Value lowerLstm(Context& c) { return lowerLstmWithWeights(c, c.getInput(1), c.getInput(2)); }

}  // namespace

Value lowerLstmWithWeights(Context& c, Value inputWeights, Value recurrentWeights,
                           const OperandTransform& transformOperand) {
  enum Gate { kInput, kOutput, kForget, kCandidate };
  const bool coupled = c.readBool("input_forget");
  Recurrence layer(c, inputWeights, recurrentWeights, 4, 4, {"Sigmoid", "Tanh", "Tanh"}, transformOperand);
  const Value initialCell = layer.getInitialState(6, "initial_c");
  const Dim hiddenSize = layer.getHiddenSize();
  const Value peepholes =
      c.hasInput(7) ? layer.checkParameter(c.getInput(7), {initialCell.dim(0), hiddenSize * 3}, "P") : Value();
  return layer.lowerSteps(initialCell, [&](const Step& step) {
    Graph::Element hidden = step.hidden;
    if (transformOperand)
      hidden = [state = transformOperand(c.graph.map(layer.getStateShape(), hidden))](const Index& i) {
        return state.at(i);
      };
    return [&, projection = layer.projectState(hidden, 0, 4, 4)](const Index& i) {
      const auto gate = [&](Gate selector, const Expr& cell) {
        const Expr sum = layer.computePreActivation(step, projection, i, selector);
        return layer.activateGate(
            0, peepholes ? sum + peepholes.at({i[0], i[2] + hiddenSize * int64_t{selector}}) * cell : sum, i);
      };
      const Expr input = gate(kInput, step.cell(i));
      const Expr forget = coupled ? 1.0 - input : gate(kForget, step.cell(i));
      const Expr candidate = layer.activateGate(1, layer.computePreActivation(step, projection, i, kCandidate), i);
      const Expr cell = forget * step.cell(i) + input * candidate;
      return NextState{gate(kOutput, cell) * layer.activate(2, cell, i), cell};
    };
  });
}

Family getRecurrentFamily() {
  static constexpr Operator kOperators[] = {
      {"GRU", 7, 6,
       "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset", lowerGru},
      {"LSTM", 7, 8, "activation_alpha activation_beta activations clip direction hidden_size input_forget layout",
       lowerLstm},
      {"RNN", 7, 6, "activation_alpha activation_beta activations clip direction hidden_size layout", lowerRnn},
  };
  return {"Recurrent layers", kOperators};
}

}  // namespace texelrt::ops
