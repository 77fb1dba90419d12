// Expressions mean the same simplified as written, and the same in a shader as on the host.
#include <cmath>

#include "compiler/compile.h"
#include "compiler/support.h"
#include "ir/interpreter.h"
#include "runtime/executable.h"

namespace texelrt::test {
namespace {

using ir::Dim;
using ir::Expr;
using ir::Op;
using ir::Value;

/// An Int64 expression with its value at every point, computed by plain arithmetic.
struct Tabulated {
  Expr expr;
  Ints values;
};

class RandomExpressions {
 public:
  RandomExpressions(uint32_t seed, std::vector<Tabulated> leaves) : random_(seed), leaves_(std::move(leaves)) {}

  Tabulated make(int depth) {
    if (depth == 0)
      return pick({0, 0, 0, 1}) == 0 ? leaves_[random_() % leaves_.size()] : makeConstant({-9, -1, 0, 2, 7, 16});
    const Tabulated a = make(depth - 1);
    const auto makeOperand = [&] { return make(static_cast<int>(random_() % depth)); };
    const auto makeDivisor = [&] {
      return pick({0, 0, 1}) == 0 ? makeConstant({2, 3, 4, 4, 6, 8, 12, -4}) : replaceZero(makeOperand());
    };
    switch (random_() % 14) {
      case 0: return combine(a, makeOperand(), std::plus(), std::plus());
      case 1: return combine(a, makeOperand(), std::minus(), std::minus());
      case 2:
        return combine(a, depth < 3 ? makeOperand() : makeConstant({3, -2}), std::multiplies(), std::multiplies());
      case 3:
      case 4:
        return combine(combine(a, makeConstant({2, 4, 6, 8}), std::multiplies(), std::multiplies()), makeOperand(),
                       std::plus(), std::plus());
      case 5: return combine(a, makeDivisor(), std::divides(), floorDivide);
      case 6: return combine(a, makeDivisor(), std::modulus(), remainder);
      case 7: return combine(a, makeDivisor(), makeOperator(Op::TruncDiv), std::divides());
      case 8: return combine(a, makeOperand(), ir::minimum, std::ranges::min);
      case 9: return combine(a, makeOperand(), ir::maximum, std::ranges::max);
      case 10: return makeSelect(a, makeOperand());
      case 11:
        return pick({0, 1}) == 0 ? combine(a, makeOperand(), std::bit_and(), std::bit_and())
                                 : combine(a, makeOperand(), std::bit_xor(), std::bit_xor());
      case 12: return pick({0, 1}) == 0 ? multiplyAs<int8_t>(a, makeOperand()) : multiplyAs<uint8_t>(a, makeOperand());
      default: return splitAndRejoin(a);
    }
  }

 private:
  static int64_t floorDivide(int64_t a, int64_t b) { return std::lround(std::floor(static_cast<double>(a) / b)); }
  static int64_t remainder(int64_t a, int64_t b) { return a - floorDivide(a, b) * b; }
  static std::function<Expr(Expr, Expr)> makeOperator(Op op) {
    return [op](Expr a, Expr b) { return ir::apply(op, {a, b}); };
  }

  static Tabulated combine(const Tabulated& a, const Tabulated& b, const std::function<Expr(Expr, Expr)>& build,
                           const std::function<int64_t(int64_t, int64_t)>& compute) {
    Tabulated result{build(a.expr, b.expr), {}};
    std::ranges::transform(a.values, b.values, std::back_inserter(result.values), compute);
    return result;
  }

  int64_t pick(const Ints& choices) { return choices[random_() % choices.size()]; }

  Tabulated makeConstant(const Ints& choices) {
    const int64_t value = pick(choices);
    return {value, Ints(leaves_[0].values.size(), value)};
  }

  static Tabulated replaceZero(const Tabulated& x) {
    return combine(
        x, x, [](Expr a, Expr) { return select(equal(a, 0), 5, a); },
        [](int64_t a, int64_t) { return a == 0 ? 5 : a; });
  }

  static Tabulated makeSelect(const Tabulated& x, const Tabulated& y) {
    return combine(
        x, y, [](Expr a, Expr b) { return select(a < b || (b <= a - 9 && !equal(a, 12)), abs(a), -b); },
        [](int64_t a, int64_t b) { return a < b || (b <= a - 9 && a != 12) ? std::abs(a) : -b; });
  }

  template <class T>
  static Tabulated multiplyAs(const Tabulated& x, const Tabulated& y) {
    constexpr DataType kType = dataTypeOf<T>();
    return combine(
        x, y, [](Expr a, Expr b) { return cast(cast(a, kType) * cast(b, kType) - 100, DataType::Int64); },
        [](int64_t a, int64_t b) { return static_cast<T>(a * b - 100); });
  }

  // The index expression of two consecutive reshapes.
  Tabulated splitAndRejoin(const Tabulated& x) {
    const int64_t low = pick({2, 3, 4});
    const int64_t high = pick({2, 5, 1000});
    return combine(
        x, x, [=](Expr a, Expr) { return a / low % high * low + a % low; },
        [=](int64_t a, int64_t) { return remainder(floorDivide(a, low), high) * low + remainder(a, low); });
  }

  std::minstd_rand random_;
  std::vector<Tabulated> leaves_;
};

/// A graph with one input, which the test's own Maps read.
struct SingleInputGraph {
  SingleInputGraph(Tensor elements, const ir::Dims& shape)
      : inputTensor(std::move(elements)),
        input(graph->input(0, inputTensor.type(), shape,
                           {ir::getRange(inputTensor).low, ir::getRange(inputTensor).high})) {}

  Tensor run(Value result, Backend backend) const {
    if (backend == Backend::Cpu) {
      return evaluate(result, [&](Value value) { return value == input ? std::optional(inputTensor) : std::nullopt; });
    }
    device::Device& device = *getSharedDevice(backend).driver();
    const device::DeviceLock lock(device);
    const auto findSuppliedValue = [&](Value value) {
      return value == input ? std::optional(compiler::MemoryLocation::Host) : std::nullopt;
    };
    const target::Target target = makeTarget(device.getCapabilities(), device.getProfile(), {});
    runtime::Resources resources(device);
    runtime::Executable executable(compiler::compileSegment({*graph, {{result}}, {}, findSuppliedValue}, target, {}),
                                   resources);
    EXPECT_THAT(executable.getPlan().hostNodes, testing::IsEmpty());
    return executable.run({.getHostInput = [&](const plan::Input&) { return inputTensor; }})[0];
  }

  std::shared_ptr<ir::Graph> graph = std::make_shared<ir::Graph>();
  Tensor inputTensor;
  Value input;
};

// The leaves are a static and a dynamic index, a dynamic extent that is a multiple of 3, and data of either sign.
void checkRandomExpressions(Backend backend, uint32_t seeds) {
  const Dim columns = Dim::makeDynamic(3, 5, 1) * 3;
  const ir::Dims shape{6, columns};
  Ints rows;
  Ints columnIndices;
  Ints data;
  for (int64_t i = 0; i < 6 * columns; ++i) {
    rows.push_back(i / columns);
    columnIndices.push_back(i % columns);
    data.push_back(i * 11 % 41 - 20);
  }
  for (uint32_t seed = 1; seed <= seeds; ++seed) {
    const SingleInputGraph fixture(Tensor(toShape(shape), data), shape);
    const ir::Index at = makeIndex(shape);
    const Tabulated generated = RandomExpressions(seed * 7919, {{at[0], rows},
                                                                {at[1], columnIndices},
                                                                {columns, Ints(data.size(), columns)},
                                                                {fixture.input.at(at), data}})
                                    .make(4);
    const auto [low, high] = std::ranges::minmax(generated.values);
    ASSERT_TRUE(ir::Range({low, high}).isWithin(generated.expr->range)) << "seed " << seed;
    ASSERT_TRUE(ir::Range({low, high}).isWithin(generated.expr->stableRange)) << "seed " << seed;
    const Value result = fixture.graph->map(shape, [&](const ir::Index&) { return generated.expr; });
    ASSERT_EQ(getElements<int64_t>(fixture.run(result, backend)), generated.values) << "seed " << seed;
  }
}

TEST(Simplifier, AgreesWithPlainArithmetic) { checkRandomExpressions(Backend::Cpu, 4000); }

TEST(Simplifier, UndoesReshapesAndFindsComponents) {
  const ir::Dims shape{5, 6, 8};
  const ir::Index at = makeIndex(shape);
  const Expr position = flatten(at, shape);
  EXPECT_TRUE(std::ranges::equal(unflatten(position, shape), at, &Expr::equals));
  const Expr flat = ir::makeIndexVariable(0, 240);
  EXPECT_TRUE(flatten(unflatten(flat, shape), shape).equals(flat));
  const Expr tile = ir::makeIndexVariable(0, Dim::makeDynamic(7, 7, 1));
  EXPECT_TRUE(((tile * 4 + 3) / 4).equals(tile));
  EXPECT_EQ(((tile * 8 + 6) % 4).asInteger(), 2);
}

TEST(Simplifier, ReliesOnNoValueOfADynamicExtent) {
  EXPECT_EQ((ir::makeIndexVariable(0, 3) / 4).asInteger(), 0);
  EXPECT_EQ((ir::makeIndexVariable(0, Dim::makeDynamic(3, 3, 1)) / 4).asInteger(), std::nullopt);
}

TEST(Simplifier, DividesNoSumThatMayHaveWrapped) {
  const SingleInputGraph fixture(makeVector<int64_t>({INT64_MIN, INT64_MAX, int64_t{1} << 62, -3}), {4});
  const Value result = fixture.graph->map({4}, [&](const ir::Index& at) { return fixture.input.at(at) * 4 / 4; });
  EXPECT_THAT(getElements<int64_t>(fixture.run(result, Backend::Cpu)), testing::ElementsAre(0, -1, 0, -3));
}

class Shaders : public testing::TestWithParam<Backend> {
 protected:
  // Devices may flush subnormal numbers to zero.
  static void expectClose(float actual, double exact, double rtol, double atol) {
    const auto expected = static_cast<float>(exact);
    if (std::isnan(expected)) {
      EXPECT_TRUE(std::isnan(actual)) << actual;
    } else if (std::isinf(expected)) {
      EXPECT_EQ(actual, expected);
    } else {
      EXPECT_NEAR(actual, exact, rtol * std::abs(exact) + atol + 2e-38);
    }
  }

  static Floats appendNegatives(Floats values) {
    for (const float value : Floats(values)) values.push_back(-value);
    return values;
  }
};

TEST_P(Shaders, IntegerExpressionsAgreeWithPlainArithmetic) { checkRandomExpressions(GetParam(), 25); }

TEST_P(Shaders, FunctionsOfOneFloatAgreeWithTheStandardLibrary) {
  struct Function {
    const char* name;
    Op op;
    double (*exact)(double);
    double rtol = 2e-6;
    double atol = 0;
  };
  // A device's exp loses digits in proportion to its argument, and its log has an absolute error near 1.
  const Function functions[] = {
      {"floor", Op::Floor, std::floor, 0},    {"ceil", Op::Ceil, std::ceil, 0},
      {"trunc", Op::Trunc, std::trunc, 0},    {"round", Op::Round, std::nearbyint, 0},
      {"sqrt", Op::Sqrt, std::sqrt},          {"exp", Op::Exp, std::exp, 2e-5},
      {"expm1", Op::Expm1, std::expm1, 2e-5}, {"log", Op::Log, std::log, 2e-6, 5e-7},
      {"log1p", Op::Log1p, std::log1p},       {"erf", Op::Erf, std::erf},
      {"sin", Op::Sin, std::sin, 2e-6, 4e-9}, {"cos", Op::Cos, std::cos, 2e-6, 4e-9},
      {"tan", Op::Tan, std::tan, 1e-5},       {"asin", Op::Asin, std::asin},
      {"acos", Op::Acos, std::acos},          {"atan", Op::Atan, std::atan},
      {"sinh", Op::Sinh, std::sinh, 2e-5},    {"cosh", Op::Cosh, std::cosh, 2e-5},
      {"tanh", Op::Tanh, std::tanh},          {"asinh", Op::Asinh, std::asinh},
      {"acosh", Op::Acosh, std::acosh},       {"atanh", Op::Atanh, std::atanh},
  };
  Floats points{0, 1e-30F, 1e-10F, 0.5, 0.99999F, 1, 1.00001F, 1.5, 2.5, 88, 89, 1e10F, 1e20F, 3e38F, INFINITY, NAN};
  for (float x = 1e-4F; x < 1e5F; x *= 1.05F) points.push_back(x);
  points = appendNegatives(points);
  for (const Function& function : functions) {
    const SingleInputGraph fixture(makeVector(points), {points.size()});
    const Value result = fixture.graph->map(
        fixture.input.shape(), [&](const ir::Index& at) { return ir::apply(function.op, {fixture.input.at(at)}); });
    const Floats actual = getElements<float>(fixture.run(result, GetParam()));
    for (size_t i = 0; i < points.size(); ++i) {
      SCOPED_TRACE(testing::Message() << function.name << "(" << points[i] << ")");
      expectClose(actual[i], function.exact(points[i]), function.rtol, function.atol);
    }
  }
}

TEST_P(Shaders, FunctionsOfTwoFloatsAgreeWithTheStandardLibrary) {
  struct Function {
    const char* name;
    Op op;
    double (*exact)(double, double);
    double rtol = 0;
  };
  const Function functions[] = {
      {"divide", Op::Div, [](double a, double b) -> double { return static_cast<float>(a / b); }},
      {"fmod", Op::FMod, std::fmod},
      {"pow", Op::Pow, std::pow, 3e-5},
      {"min", Op::Min, [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
      {"max", Op::Max, [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
  };
  const Floats points = appendNegatives(
      {0, 1e-30F, 1e-12F, 0.1F, 0.5, 1, 1.0001F, 2, 3, 7.3F, 31, 33, 1000, 1e9F, 1e30F, 3e38F, INFINITY, NAN});
  for (const Function& function : functions) {
    const SingleInputGraph fixture(makeVector(points), {points.size()});
    const Value result = fixture.graph->map({points.size(), points.size()}, [&](const ir::Index& at) {
      return ir::apply(function.op, {fixture.input.at({at[0]}), fixture.input.at({at[1]})});
    });
    const Floats actual = getElements<float>(fixture.run(result, GetParam()));
    for (size_t i = 0; i < actual.size(); ++i) {
      const float a = points[i / points.size()];
      const float b = points[i % points.size()];
      SCOPED_TRACE(testing::Message() << function.name << "(" << a << ", " << b << ")");
      expectClose(actual[i], function.exact(a, b), function.rtol, 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Shaders, testing::ValuesIn(kShaderBackends), formatBackendName);

}  // namespace
}  // namespace texelrt::test
