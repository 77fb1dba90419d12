// Fourier transforms. A short transform is a matrix product. A long one is factored into short ones (Cooley-Tukey) or,
// if its length has no small factor, becomes a convolution of power-of-two length (Bluestein). Signals are [batch...,
// samples, components], with a real and optionally an imaginary component.
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/nn/families.h"
#include "ops/nn/matmul.h"

namespace texelrt::ops {
namespace {

constexpr int64_t kMaxDirectLength = 512;
constexpr int64_t kMaxRadix = 32;

/// `signal` truncated or zero-padded to `length` samples.
Value resizeSignal(Graph& graph, Value signal, Dim length) {
  const int axis = signal.rank() - 2;
  if (length <= signal.dim(axis)) return slice(graph, signal, axis, 0, length);
  return graph.map(replaceAt(signal.shape(), axis, length),
                   [&](const Index& i) { return select(i[axis] < signal.dim(axis), signal.at(i), 0); });
}

/// The real (0) or imaginary (1) component of element `index` of `signal`.
Expr loadComponent(Value signal, const Index& index, const Expr& componentIndex) {
  const Expr component = signal.broadcastAt(joinLists(index, {componentIndex}));
  return signal.dim(-1) == 1 ? select(equal(componentIndex, 0), component, 0) : component;
}

/// Elementwise complex multiplication, with broadcasting.
Value multiplyComplex(Graph& graph, Value a, Value b) {
  return graph.map(broadcastShapes(a.shape(), b.shape()), [&](const Index& i) {
    const Index index = sliceList(i, 0, i.size() - 1);
    const Expr componentIndex = i.back(),
               cross = loadComponent(a, index, 1) * loadComponent(b, index, 1 - componentIndex);
    return loadComponent(a, index, 0) * loadComponent(b, index, componentIndex) +
           select(equal(componentIndex, 0), -cross, cross);
  });
}

class FourierTransform {
 public:
  /// `sign` is the sign of the exponent. The result is not normalized.
  FourierTransform(Graph& graph, DataType type, int sign) : graph_(graph), type_(type), sign_(sign) {}

  /// Returns the first `bins` frequency bins.
  Value operator()(Value signal, int64_t bins) const {
    const int64_t length = signal.dim(-2);
    if (length <= kMaxDirectLength) return computeDirect(signal, bins);
    return resizeSignal(graph_, computeFft(signal), bins);
  }

 private:
  /// A constant of shape `shape` + [2] whose flat element n is the primitive root of unity of `order` raised to
  /// `power`(n).
  Value makeRootsOfUnity(Shape shape, int64_t order, const std::function<int64_t(int64_t)>& power) const {
    const Shape pairs = joinLists(shape, {2});
    std::vector<double> table(elementCount(pairs));
    for (size_t n = 0; n < table.size() / 2; ++n) {
      const int64_t k = power(static_cast<int64_t>(n)) % order;
      const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(order);
      const auto snapToAxis = [&](double component) { return k * 4 % order == 0 ? std::round(component) : component; };
      table[2 * n] = snapToAxis(std::cos(angle));
      table[2 * n + 1] = snapToAxis(std::sin(angle)) * sign_;
    }
    return makeConstantTable(graph_, type_, pairs, table);
  }

  Value computeDirect(Value signal, int64_t bins) const {
    const int64_t length = signal.dim(-2), componentCount = signal.dim(-1);
    const Value root = makeRootsOfUnity({length}, length, std::identity());
    const Value matrix = graph_.map({length * componentCount, bins * 2}, [&](const Index& i) {
      const Expr power = i[0] / componentCount * (i[1] / 2) % length, from = i[0] % componentCount, to = i[1] % 2;
      const Expr sine = root.at({power, 1});
      return select(equal(from, to), root.at({power, 0}), select(from < to, sine, -sine));
    });
    const Dims batchShape = sliceList(signal.shape(), 0, signal.rank() - 2);
    const Value rows = reshape(graph_, signal, {product(batchShape), length * componentCount});
    return reshape(graph_, multiplyMatrices(graph_, rows, matrix), joinLists(batchShape, {bins, 2}));
  }

  Value computeFft(Value signal) const {
    const int64_t length = signal.dim(-2);
    if (length <= 2 * kMaxRadix) return computeDirect(signal, length);
    for (int64_t radix = kMaxRadix; radix > 1; --radix) {
      if (length % radix == 0) return computeCooleyTukey(signal, radix);
    }
    return length <= kMaxDirectLength ? computeDirect(signal, length) : computeBluestein(signal);
  }

  Value computeCooleyTukey(Value signal, int64_t radix) const {
    const int64_t length = signal.dim(-2), remainingLength = length / radix;
    const Dims batchShape = sliceList(signal.shape(), 0, signal.rank() - 2);
    const auto swapAxes = [&](Value grid) { return moveAxis(graph_, grid, 1, 2); };
    const Value grid = reshape(graph_, signal, {product(batchShape), radix, remainingLength, signal.dim(-1)});
    const Value twiddles = makeRootsOfUnity({radix, remainingLength}, length,
                                            [&](int64_t n) { return n / remainingLength * (n % remainingLength); });
    const Value twiddled = multiplyComplex(graph_, swapAxes(computeDirect(swapAxes(grid), radix)), twiddles);
    return reshape(graph_, swapAxes(computeFft(twiddled)), joinLists(batchShape, {length, 2}));
  }

  Value computeBluestein(Value signal) const {
    const int64_t length = signal.dim(-2);
    const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
    const FourierTransform opposite(graph_, type_, -sign_);
    const auto square = [](int64_t n) { return n * n; };
    const Value chirp = makeRootsOfUnity({length}, 2 * length, square);
    const Value kernel =
        opposite.makeRootsOfUnity({padded}, 2 * length, [&](int64_t n) { return square(std::min(n, padded - n)); });
    const Value spectrum = multiplyComplex(
        graph_, computeFft(resizeSignal(graph_, multiplyComplex(graph_, signal, chirp), padded)), computeFft(kernel));
    const Value y = multiplyComplex(graph_, resizeSignal(graph_, opposite.computeFft(spectrum), length), chirp);
    return mapElementwise(graph_, y,
                          [&](const Expr& component) { return component * (1.0 / static_cast<double>(padded)); });
  }

  Graph& graph_;
  DataType type_;
  int sign_;
};

Value computeDft(Graph& graph, Value signal, bool inverse, bool oneSided) {
  const DataType type = getComputeType(signal.type());
  const int64_t length = requireTableLength(signal.dim(-2), "dft_length");
  const Value sums =
      FourierTransform(graph, type, inverse ? 1 : -1)(castTo(graph, signal, type), oneSided ? length / 2 + 1 : length);
  return mapElementwise(graph, sums,
                        [&](const Expr& sum) { return castUnrounded(inverse ? sum / length : sum, signal.type()); });
}

/// Reconstructs the spectrum of a real signal of `length` samples from its lower half, by Hermitian symmetry.
Value expandHermitian(Graph& graph, Value half, Dim length) {
  const int axis = half.rank() - 2;
  const Value lower = resizeSignal(graph, half, length / 2 + 1);
  return graph.map(replaceAt(half.shape(), axis, length), [&](const Index& i) {
    const Expr opposite = length - i[axis], component = lower.at(replaceAt(i, axis, minimum(i[axis], opposite)));
    return select(opposite < i[axis] && equal(i.back(), 1), -component, component);
  });
}

Value requireSignal(Value x) {
  const Dim componentCount = requireMinRank(requireFloat(x, "signal"), 2, "signal").dim(-1);
  if (componentCount != 1 && componentCount != 2)
    failInvalid("the last axis of the signal must have size 1 (real) or 2 (complex), not {}", componentCount);
  return x;
}

Value lowerDft(Context& c) {
  Graph& graph = c.graph;
  const Value x = requireSignal(c.getInput(0));
  const bool inverse = c.readBool("inverse"), oneSided = c.readBool("onesided"), hasRealOutput = inverse && oneSided;
  const int sampleAxis = x.rank() - 2;
  const int axis = normalizeAxis(c.getOpset() < 20 ? c.readInt("axis", 1)
                                 : c.hasInput(2)   ? c.resolveDim(c.getInput(2)).value()
                                                   : -2,
                                 x.rank());
  if (axis > sampleAxis) failInvalid("axis {} holds the real and imaginary components and cannot be transformed", axis);
  const Dim length = c.hasInput(1) ? c.resolveDim(c.getInput(1)) : hasRealOutput ? (x.dim(axis) - 1) * 2 : x.dim(axis);
  requireCount(length, 1, "dft_length");

  const Value signal = moveAxis(graph, x, axis, sampleAxis);
  const Value y = hasRealOutput ? slice(graph, computeDft(graph, expandHermitian(graph, signal, length), true, false),
                                        sampleAxis + 1, 0, 1)
                                : computeDft(graph, resizeSignal(graph, signal, length), inverse, oneSided);
  return moveAxis(graph, y, sampleAxis, axis);
}

Value lowerStft(Context& c) {
  // PyTorch's exporter omits the last axis of a real signal.
  const Value signal = c.getInput(0).rank() == 2 ? unsqueeze(c.graph, c.getInput(0), 2) : c.getInput(0);
  const Value x = requireRank(requireSignal(signal), 3, "signal"), window = c.getOptionalInput(2);
  const bool oneSided = c.readBool("onesided", true);
  const int64_t hop = requireCount(c.resolveDim(c.getInput(1)), 1, "frame_step");
  const int64_t length = c.hasInput(3) ? c.resolveDim(c.getInput(3)) : window ? window.size() : x.dim(1);
  if (requireCount(length, 1, "frame_length") > x.dim(1))
    failInvalid("frame_length {} exceeds the signal length {}", length, x.dim(1));
  if (window) requireSameType(x, requireShape(window, {length}, "window"));
  const Value frames =
      c.graph.map({x.dim(0), (x.dim(1) + (hop - length)) / hop, length, x.dim(2)}, [&](const Index& i) {
        const Expr sample = x.at({i[0], i[1] * hop + i[2], i[3]});
        return window ? sample * window.at({i[2]}) : sample;
      });
  return computeDft(c.graph, frames, false, oneSided);
}

}  // namespace

Family getFourierFamily() {
  static constexpr Operator kOperators[] = {
      {"DFT", 17, 3, "axis inverse onesided", lowerDft, "At most 2^25 samples."},
      {"STFT", 17, 4, "onesided", lowerStft, "At most 2^25 samples in a frame."},
  };
  return {"Fourier transforms", kOperators};
}

}  // namespace texelrt::ops
