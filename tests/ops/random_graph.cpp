#include "ops/random_graph.h"

#include <cmath>
#include <numeric>

namespace texelrt::test {
namespace {

/// Every value is float32 and of moderate magnitude, and every node is continuous in its float inputs, so that rounding
/// cannot change a result discontinuously.
class GraphGenerator {
 public:
  explicit GraphGenerator(uint32_t seed) : engine_(seed) {}

  RandomGraph generate(int steps) {
    Shape shape(drawInteger(1, 4));
    for (int64_t& extent : shape) extent = drawSize();
    std::vector<Variable> values{addInput(shape)};
    for (int step = 0; step < steps; ++step) {
      const Variable x = drawOneIn(4) ? pickFrom(values) : values.back();
      const Variable next = addRandomNode(x, values);
      if (elementCount(next.shape) <= kMaxElements) values.push_back(next);
    }
    for (size_t i = 1; i < values.size(); ++i) {
      if (i + 1 == values.size() || drawOneIn(5)) builder_.output(builder_.node("Identity", {values[i].name}));
    }
    return {builder_.build(), runs_};
  }

 private:
  static constexpr int64_t kMaxElements = 30'000;

  struct Variable {
    std::string name;
    Shape shape;

    int64_t rank() const { return std::ssize(shape); }
  };

  // The standard distributions are implementation-defined, whereas the engines are portable.
  int64_t drawInteger(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
  bool drawOneIn(int oneIn) { return drawInteger(1, oneIn) == 1; }
  template <class T>
  T pickFrom(const std::vector<T>& choices) {
    return choices[drawInteger(0, std::ssize(choices) - 1)];
  }
  std::string pickName(const std::vector<std::string>& names) { return pickFrom(names); }
  int64_t drawSize() { return pickFrom<int64_t>({1, 2, 3, 4, 5, 7, 8, 13, 16, 33}); }

  Variable addInput(const Shape& shape, float scale = 1) {
    const std::string name = builder_.input("x" + std::to_string(runs_[0].size()), Shape(shape.size(), -1));
    for (Inputs& inputs : runs_) inputs[name] = randomTensor(shape, engine_(), -scale, scale);
    return {name, shape};
  }

  /// A weight or an input.
  std::string addOperand(const Shape& shape, float scale = 1) {
    return drawOneIn(3) ? addInput(shape, scale).name
                        : builder_.constant(randomTensor(shape, engine_(), -scale, scale));
  }

  Variable addNode(const Shape& shape, const std::string& opType, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {}) {
    return {builder_.node(opType, inputs, attributes), shape};
  }

  Variable addRandomNode(const Variable& x, const std::vector<Variable>& earlier) {
    if (x.rank() == 0) return addReshape(x);
    const int64_t axis = drawInteger(0, x.rank() - 1);
    switch (drawInteger(0, 15)) {
      case 0:
        return addNode(x.shape, pickName({"Relu", "Tanh", "Sigmoid", "Neg", "Gelu", "HardSwish", "Cos"}), {x.name});
      case 1:
      case 2: return addBinary(x, earlier);
      case 3: return addReshape(x);
      case 4: return addTranspose(x);
      case 5: return addSlice(x, axis);
      case 6: return addConcat(x, axis);
      case 7: return addPad(x, axis);
      case 8: return addGather(x, axis);
      case 9: return addReduce(x, axis);
      case 10: return addNode(x.shape, pickName({"Softmax", "LogSoftmax"}), {x.name}, {{"axis", axis}});
      case 11:
        return addNode(x.shape, "LayerNormalization", {x.name, addOperand({x.shape.back()})}, {{"epsilon", 0.1F}});
      case 12:
      case 13: return addMatMul(x);
      default: return x.rank() >= 3 ? addConvOrPool(x) : addMatMul(x);
    }
  }

  Variable addBinary(const Variable& x, const std::vector<Variable>& earlier) {
    const auto sameShape = std::ranges::find(earlier, x.shape, &Variable::shape);
    Shape shape(x.shape.begin() + drawInteger(0, x.rank()), x.shape.end());
    for (int64_t& extent : shape) extent = drawOneIn(3) ? 1 : extent;
    const std::string other = drawOneIn(2) ? sameShape->name : addOperand(shape);
    if (drawOneIn(5)) return addNode(x.shape, "Div", {x.name, builder_.node("Exp", {builder_.node("Tanh", {other})})});
    return addNode(x.shape, pickName({"Add", "Sub", "Mul", "Max", "Min"}), {x.name, other});
  }

  Variable addReshape(const Variable& x) {
    Shape shape(drawInteger(1, 5), 1);
    for (int64_t rest = elementCount(x.shape), factor = 2; rest > 1; ++factor) {
      for (; rest % factor == 0; rest /= factor) shape[drawInteger(0, std::ssize(shape) - 1)] *= factor;
    }
    return addNode(shape, "Reshape", {x.name, builder_.ints(shape)});
  }

  Variable addTranspose(const Variable& x) {
    Ints order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    Shape shape;
    for (int64_t i = 0; i < x.rank(); ++i) {
      std::swap(order[i], order[drawInteger(i, x.rank() - 1)]);
      shape.push_back(x.shape[order[i]]);
    }
    return addNode(shape, "Transpose", {x.name}, {{"perm", order}});
  }

  static Shape replaceDim(Shape shape, int64_t axis, int64_t extent) {
    shape[axis] = extent;
    return shape;
  }

  Variable addSlice(const Variable& x, int64_t axis) {
    const int64_t start = drawInteger(0, x.shape[axis] - 1);
    const int64_t step = pickFrom<int64_t>({1, 1, 2, 3, -1, -2});
    const int64_t count = (step > 0 ? x.shape[axis] - 1 - start : start) / std::abs(step) + 1;
    return addNode(replaceDim(x.shape, axis, count), "Slice",
                   {x.name, builder_.ints({start}), builder_.ints({step * kMaxElements * 9}), builder_.ints({axis}),
                    builder_.ints({step})});
  }

  Variable addConcat(const Variable& x, int64_t axis) {
    const int64_t extra = drawInteger(0, 5);
    std::vector<std::string> parts{x.name, addOperand(replaceDim(x.shape, axis, extra))};
    if (drawOneIn(2)) parts.push_back(builder_.node("Abs", {x.name}));
    return addNode(replaceDim(x.shape, axis, x.shape[axis] * (std::ssize(parts) - 1) + extra), "Concat", parts,
                   {{"axis", axis}});
  }

  Variable addPad(const Variable& x, int64_t axis) {
    const Ints pads{drawInteger(0, 4), drawInteger(0, 4)};
    return addNode(replaceDim(x.shape, axis, x.shape[axis] + pads[0] + pads[1]), "Pad",
                   {x.name, builder_.ints(pads), builder_.scalar(0.5F), builder_.ints({axis})},
                   {{"mode", pickName({"constant", "reflect", "edge", "wrap"})}});
  }

  Variable addGather(const Variable& x, int64_t axis) {
    Ints indices(drawSize());
    for (int64_t& index : indices) index = drawInteger(-x.shape[axis], x.shape[axis] - 1);
    return addNode(replaceDim(x.shape, axis, std::ssize(indices)), "Gather", {x.name, builder_.ints(indices)},
                   {{"axis", axis}});
  }

  Variable addReduce(const Variable& x, int64_t axis) {
    const int64_t keep = drawInteger(0, 1);
    Ints axes{axis};
    if (axis > 0 && drawOneIn(2)) axes.push_back(drawInteger(0, axis - 1));
    Shape shape = x.shape;
    for (const int64_t reducedAxis : axes) shape[reducedAxis] = keep;
    std::erase(shape, 0);
    return addNode(shape, pickName({"ReduceMean", "ReduceMax", "ReduceMin", "ReduceLogSumExp"}),
                   {x.name, builder_.ints(axes)}, {{"keepdims", keep}});
  }

  Variable addMatMul(const Variable& x) {
    const int64_t depth = x.shape.back();
    const int64_t columns = depth > 500 ? 3 : drawSize();
    Shape shape{depth, columns};
    if (x.rank() >= 3 && drawOneIn(2)) shape.insert(shape.begin(), x.shape[x.rank() - 3]);
    return addNode(replaceDim(x.shape, x.rank() - 1, columns), "MatMul",
                   {x.name, addOperand(shape, getWeightScale(depth))});
  }

  static float getWeightScale(int64_t terms) { return 1 / std::sqrt(static_cast<float>(terms)); }

  /// A convolution or a pool.
  Variable addConvOrPool(const Variable& x) {
    Shape shape = x.shape;
    Ints window;
    Ints strides;
    for (int64_t axis = 2; axis < x.rank(); ++axis) {
      window.push_back(drawInteger(1, 3));
      strides.push_back(drawInteger(1, 2));
      shape[axis] = (shape[axis] - 1) / strides.back() + 1;
    }
    Attributes attributes{{"kernel_shape", window}, {"strides", strides}, {"auto_pad", "SAME_UPPER"}};
    if (drawOneIn(4) || shape[1] > 100)
      return addNode(shape, pickName({"MaxPool", "AveragePool"}), {x.name}, attributes);
    const int64_t groups = std::gcd(shape[1], pickFrom<int64_t>({1, 1, 2, shape[1]}));
    attributes["group"] = groups;
    Shape weights{groups * (groups > 2 ? drawInteger(1, 2) : drawSize()), shape[1] / groups};
    weights.insert(weights.end(), window.begin(), window.end());
    return addNode(
        replaceDim(shape, 1, weights[0]), "Conv",
        {x.name, addOperand(weights, getWeightScale(elementCount(weights) / weights[0])), addOperand({weights[0]})},
        attributes);
  }

  std::mt19937 engine_;
  ModelBuilder builder_;
  std::vector<Inputs> runs_{2};
};

}  // namespace

RandomGraph generateRandomGraph(uint32_t seed, int steps) { return GraphGenerator(seed).generate(steps); }

}  // namespace texelrt::test
