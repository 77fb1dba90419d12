#include "ops/nn/winograd.h"

#include <array>
#include <cmath>

namespace texelrt::ops {
namespace {

// Toom-Cook interpolation points, besides infinity. These give twice the rounding error of a direct sum; the usual ±1
// and ±2 give ten times.
constexpr std::array kPoints = {0.0, 0.625, -0.625, 1.5, -1.5};

/// F(tile, 3) along one axis.
struct MinimalFilter {
  int tile;  ///< 2 or 4.

  int getPatchSize() const { return tile + 2; }

  /// The monomial x^power at interpolation point `point`. At infinity, that is the coefficient of x^degree.
  double evaluateMonomial(int64_t point, int64_t power, int64_t degree) const {
    return point < getPatchSize() - 1 ? std::pow(kPoints.at(point), power) : power == degree ? 1 : 0;
  }

  /// The input transform Bᵀ: the coefficient of x^power in the polynomial with a root at every other finite point.
  double getInputCoefficient(int64_t point, int64_t power) const {
    std::array<double, kPoints.size() + 1> polynomial{1};
    for (int64_t root = 0; root < getPatchSize() - 1; ++root) {
      if (root == point) continue;
      for (size_t i = polynomial.size(); i-- > 0;)
        polynomial.at(i) = (i > 0 ? polynomial.at(i - 1) : 0) - kPoints.at(root) * polynomial.at(i);
    }
    return polynomial.at(power);
  }

  /// The weight transform G.
  double getWeightCoefficient(int64_t point, int64_t tap) const {
    double scale = 0;
    for (int power = 0; power < getPatchSize(); ++power)
      scale += getInputCoefficient(point, power) * evaluateMonomial(point, power, getPatchSize() - 1);
    return evaluateMonomial(point, tap, 2) / scale;
  }

  /// The output transform Aᵀ.
  double getOutputCoefficient(int64_t output, int64_t point) const { return evaluateMonomial(point, output, tile - 1); }

  /// The index in the patch of `point`'s `term`th nonzero coefficient. The first and last points use every other
  /// element; no point uses more than `tile`.
  Expr getPatchIndex(const Expr& point, const Expr& term) const {
    const int last = getPatchSize() - 1;
    return select(point % last < 1, minimum(term * 2, tile) + point / last, term + 1);
  }
};

constexpr MinimalFilter kHorizontalFilter{4};

/// Element `index` of a transform along a row. It is a select among sums, so that a fragment that computes every
/// element shares its loads and skips the zero coefficients.
Expr transformRow(const Expr& index, int count, double (MinimalFilter::*getCoefficient)(int64_t, int64_t) const,
                  const std::function<Expr(int)>& value) {
  Expr result;
  for (int i = count; i-- > 0;) {
    Expr sum = 0.0;
    for (int j = 0; j < kHorizontalFilter.getPatchSize(); ++j) {
      if (const double weight = (kHorizontalFilter.*getCoefficient)(i, j); weight != 0) sum = sum + value(j) * weight;
    }
    result = result.isDefined() ? select(equal(index, i), sum, result) : sum;
  }
  return result;
}

Value makeCoefficientTable(Graph& graph, int64_t rows, int64_t columns,
                           const std::function<double(int64_t, int64_t)>& entry) {
  std::vector<double> entries;
  for (int64_t i = 0; i < rows * columns; ++i) entries.push_back(entry(i / columns, i % columns));
  return makeConstantTable(graph, DataType::Float32, {rows, columns}, entries);
}

Value transformWeights(Graph& graph, Value weights, MinimalFilter verticalFilter) {
  const Dim outputChannels = weights.dim(0), inputChannels = weights.dim(1);
  const int patchWidth = kHorizontalFilter.getPatchSize();
  const Value coefficients = makeCoefficientTable(
      graph, int64_t{verticalFilter.getPatchSize()} * patchWidth, 9, [&](int64_t points, int64_t taps) {
        return verticalFilter.getWeightCoefficient(points / patchWidth, taps / 3) *
               kHorizontalFilter.getWeightCoefficient(points % patchWidth, taps % 3);
      });
  const Value taps = reshape(graph, weights, {outputChannels * inputChannels, 9});
  const Value products = graph.contract(
      ir::Contraction::MatMul, {coefficients.dim(0), outputChannels * inputChannels}, {9},
      [&](const Index& i, const Index& k) { return coefficients.at({i[0], k[0]}); },
      [&](const Index& i, const Index& k) { return taps.at({i[1], k[0]}); });
  return reshape(graph, products, {verticalFilter.getPatchSize(), patchWidth, outputChannels, inputChannels});
}

/// `rows` rows of the output, from `firstRow`.
Value convolveRows(Graph& graph, Value x, Value transformedWeights, const Window& window, Dim firstRow, Dim rows,
                   const WinogradConfig& config) {
  const Dim outputChannels = transformedWeights.dim(2), inputChannels = transformedWeights.dim(3);
  const WindowAxis &vertical = window.axes[0], &horizontal = window.axes[1];
  const MinimalFilter verticalFilter{config.tileRows};
  const Dims tiles{x.dim(0), ceilDiv(rows, verticalFilter.tile),
                   ceilDiv(horizontal.windowCount, kHorizontalFilter.tile)};
  const Dim invocationCount = ceilDiv(product(tiles), config.tilesPerInvocation);

  const Value inputCoefficients =
      makeCoefficientTable(graph, verticalFilter.getPatchSize(), verticalFilter.tile, [&](int64_t point, int64_t term) {
        const bool isDuplicate = point % (verticalFilter.getPatchSize() - 1) == 0 && 2 * term > verticalFilter.tile;
        return isDuplicate ? 0
                           : verticalFilter.getInputCoefficient(
                                 point, verticalFilter.getPatchIndex(point, term)->value.integer);
      });
  const Value patches = graph.reduce(
      {verticalFilter.getPatchSize(), kHorizontalFilter.getPatchSize(), config.tilesPerInvocation, invocationCount,
       inputChannels},
      {verticalFilter.tile}, Combiner::Sum, [&](const Index& i, const Index& k) {
        const Index tile = unflatten(i[2] * invocationCount + i[3], tiles);
        const Expr row =
            tile[1] * verticalFilter.tile + verticalFilter.getPatchIndex(i[0], k[0]) + firstRow - vertical.padBegin;
        return inputCoefficients.at({i[0], k[0]}) *
               transformRow(i[1], kHorizontalFilter.getPatchSize(), &MinimalFilter::getInputCoefficient,
                            [&](int offset) {
                              const Expr column = tile[2] * kHorizontalFilter.tile + offset - horizontal.padBegin;
                              return select(inBounds(row, vertical.imageSize) && inBounds(column, horizontal.imageSize),
                                            x.at({tile[0], i[4], row, column}), 0.0);
                            });
      });

  const Value products = graph.contract(
      ir::Contraction::MatMul,
      {verticalFilter.getPatchSize(), kHorizontalFilter.getPatchSize(), invocationCount, config.tilesPerInvocation,
       outputChannels},
      {inputChannels}, [&](const Index& i, const Index& k) { return patches.at({i[0], i[1], i[3], i[2], k[0]}); },
      [&](const Index& i, const Index& k) { return transformedWeights.at({i[0], i[1], i[4], k[0]}); });

  // Only a tile's last row uses the point at infinity, and that row does not use the point at zero.
  const int lastRow = verticalFilter.tile - 1;
  const Value outputCoefficients = makeCoefficientTable(
      graph, verticalFilter.tile, verticalFilter.getPatchSize() - 1,
      [&](int64_t row, int64_t term) { return verticalFilter.getOutputCoefficient(row, term + row / lastRow); });
  return graph.reduce({x.dim(0), outputChannels, rows, horizontal.windowCount}, {verticalFilter.getPatchSize() - 1},
                      Combiner::Sum, [&](const Index& i, const Index& k) {
                        const Expr tile =
                            flatten(Index{i[0], i[2] / verticalFilter.tile, i[3] / kHorizontalFilter.tile}, tiles);
                        const Expr row = i[2] % verticalFilter.tile;
                        return outputCoefficients.at({row, k[0]}) *
                               transformRow(i[3] % kHorizontalFilter.tile, kHorizontalFilter.tile,
                                            &MinimalFilter::getOutputCoefficient, [&](int point) {
                                              return products.at({k[0] + row / lastRow, point, tile % invocationCount,
                                                                  tile / invocationCount, i[1]});
                                            });
                      });
}

}  // namespace

Value convolveByWinograd(Graph& graph, Value x, Value weights, const Window& window,
                         const WinogradSelector& chooseWinograd) {
  const auto isSupported = [](const WindowAxis& axis) {
    return axis.kernelSize == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (window.axes.size() != 2 || !std::ranges::all_of(window.axes, isSupported) || x.type() != DataType::Float32 ||
      !weights->isConstant || !chooseWinograd)
    return {};
  const Dim rows = window.axes[0].windowCount, columns = window.axes[1].windowCount;
  const Dim tiles = x.dim(0) * ceilDiv(rows, 4) * ceilDiv(columns, 4);
  if (tiles == 0) return {};
  const std::optional<WinogradConfig> chosen =
      chooseWinograd({weights.dim(1), weights.dim(0), (x.dim(0) * rows * columns).getSizeHint(), tiles.getSizeHint()});
  if (!chosen) return {};
  const WinogradConfig& config = *chosen;
  const Dim stripRows = ceilDiv(rows, int64_t{config.tileRows} * config.strips) * config.tileRows;
  if (stripRows * (config.strips - 1) >= rows) return {};

  const Value transformedWeights = transformWeights(graph, weights, {config.tileRows});
  Values strips;
  for (int i = 0; i < config.strips; ++i) {
    const Dim first = stripRows * i;
    strips.push_back(convolveRows(graph, x, transformedWeights, window, first,
                                  i + 1 < config.strips ? stripRows : rows - first, config));
  }
  return graph.concatenate(std::move(strips), 2);
}

}  // namespace texelrt::ops
