#include "ir/dim.h"

#include <array>
#include <numeric>

#include "base/fail.h"
#include "ir/range.h"
#include "ir/symbol.h"

namespace texelrt::ir {
namespace {

using SymbolKind = ShapeOperation::Kind;
using SymbolPointer = std::shared_ptr<const Symbol>;

int64_t narrowToInt64(__int128_t value) {
  if (value != static_cast<int64_t>(value)) failInvalid("dimension {} overflows 64 bits", value);
  return static_cast<int64_t>(value);
}

int64_t computeGcd(int64_t a, int64_t b) { return a == Range{}.low || b == Range{}.low ? 1 : std::gcd(a, b); }

Symbol describeSymbol(const ShapeOperation& operation, Dims operands) {
  Symbol symbol{operation, std::move(operands)};
  symbol.hash = combineHash(hashDims(symbol.operands), operation.kind, operation.op, operation.type);
  std::vector<int64_t> values;
  std::vector<int64_t> sizeHints;
  for (const Dim& operand : symbol.operands) {
    values.push_back(operand.getUnguardedValue());
    sizeHints.push_back(operand.getSizeHint());
    if (operand.variesBetweenRuns()) symbol.guards = operand.getSymbol()->guards;
  }
  symbol.value = evaluateOperation(operation, values);
  const bool saturates = operation.kind == SymbolKind::Sum || operation.kind == SymbolKind::Product;
  if (saturates && (symbol.value == Range{}.low || symbol.value == Range{}.high))
    failInvalid("a dimension overflows 64 bits");
  symbol.sizeHint = evaluateOperation(operation, sizeHints);
  return symbol;
}

Dim makeSymbolDim(int64_t coefficient, Symbol symbol) {
  return {coefficient, std::make_shared<const Symbol>(std::move(symbol))};
}

Dim applyOperation(const ShapeOperation& operation, Dims operands) {
  const bool isDynamic = std::ranges::any_of(operands, &Dim::isDynamic);
  Symbol symbol = describeSymbol(operation, std::move(operands));
  return isDynamic ? makeSymbolDim(1, std::move(symbol)) : Dim(symbol.value);
}

bool areSameSymbol(const SymbolPointer& a, const SymbolPointer& b) {
  return a == b ||
         (a && b && a->hash == b->hash && a->operation == b->operation && areIdentical(a->operands, b->operands));
}

bool isOfKind(const Dim& dim, SymbolKind kind) { return dim.isDynamic() && dim.getSymbol()->operation.kind == kind; }

Dim replaceCoefficient(const Dim& dim, __int128_t coefficient) { return {narrowToInt64(coefficient), dim.getSymbol()}; }

/// The terms of `dim` as a sum.
Dims listTerms(const Dim& dim) {
  if (!isOfKind(dim, SymbolKind::Sum)) return {dim};
  Dims terms;
  for (const Dim& term : dim.getSymbol()->operands)
    terms.push_back(replaceCoefficient(term, __int128_t{term.getDivisor()} * dim.getDivisor()));
  return terms;
}

/// The dynamic factors of `dim` as a product.
Dims listFactors(const Dim& dim) {
  if (!dim.isDynamic()) return {};
  return isOfKind(dim, SymbolKind::Product) ? dim.getSymbol()->operands : Dims{replaceCoefficient(dim, 1)};
}

/// No two of `terms` have the same symbol.
Dim buildSum(Dims terms) {
  std::erase_if(terms, [](const Dim& term) { return term.is(0); });
  if (terms.size() <= 1) return terms.empty() ? Dim(0) : terms[0];
  std::ranges::sort(terms, std::greater(),
                    [](const Dim& term) { return term.isDynamic() ? term.getSymbol()->hash : 0; });
  int64_t factor = 0;
  for (const Dim& term : terms) factor = computeGcd(factor, term.getDivisor());
  if (terms[0].getDivisor() < 0) factor = -factor;
  for (Dim& term : terms) term = replaceCoefficient(term, __int128_t{term.getDivisor()} / factor);
  return makeSymbolDim(factor, describeSymbol({SymbolKind::Sum}, std::move(terms)));
}

Dim buildProduct(int64_t coefficient, Dims factors) {
  if (factors.size() <= 1) return factors.empty() ? Dim(coefficient) : replaceCoefficient(factors[0], coefficient);
  std::ranges::sort(factors, {}, &Dim::hash);
  return makeSymbolDim(coefficient, describeSymbol({SymbolKind::Product}, std::move(factors)));
}

Dim makeQuotient(const Dim& a, const Dim& b) { return applyOperation({SymbolKind::Scalar, Op::FloorDiv}, {a, b}); }

// Multiples of the divisor move out of the quotient: (4x + y + 5) / 4 is x + 1 + (y + 1) / 4.
Dim divideByLiteral(const Dim& dividend, int64_t divisor) {
  Dims quotients;
  Dims remainders;
  for (const Dim& term : listTerms(dividend)) {
    const bool isSplit = !term.isDynamic() || term.isMultipleOf(divisor);
    const int64_t quotient = isSplit ? floorDivide(term.getDivisor(), divisor) : 0;
    quotients.push_back(replaceCoefficient(term, quotient));
    remainders.push_back(replaceCoefficient(term, term.getDivisor() - __int128_t{quotient} * divisor));
  }
  const Dim remainder = buildSum(std::move(remainders));
  const int64_t common = computeGcd(remainder.getDivisor(), divisor);
  return buildSum(std::move(quotients)) +
         makeQuotient(replaceCoefficient(remainder, remainder.getDivisor() / common), divisor / common);
}

// Factors that are only equal in value cancel too, under a guard. They are usually one size from two inputs.
Dim divideByDynamic(const Dim& dividend, const Dim& divisor) {
  Dims factors = listFactors(dividend);
  Dims uncancelled = listFactors(divisor);
  const auto cancelFactors = [&](const auto& matches) {
    std::erase_if(uncancelled, [&](const Dim& factor) {
      const auto found = std::ranges::find_if(factors, [&](const Dim& other) { return matches(factor, other); });
      if (found == factors.end()) return false;
      factors.erase(found);
      return true;
    });
  };
  cancelFactors(DimIdentity());
  const bool isPartlyCancelled = uncancelled.size() < listFactors(divisor).size() || factors.size() > 1;
  cancelFactors([&](const Dim& a, const Dim& b) {
    const auto isExtent = [](const Dim& dim) { return dim.variesBetweenRuns() && !isOfKind(dim, SymbolKind::Scalar); };
    return (isPartlyCancelled || dividend.getDivisor() > 1) && isExtent(a) && isExtent(b) &&
           a.getUnguardedValue() == b.getUnguardedValue() && a == b;
  });
  const Dim numerator = buildProduct(dividend.getDivisor(), std::move(factors));
  const Dim denominator = buildProduct(divisor.getDivisor(), std::move(uncancelled));
  return denominator.isDynamic() ? makeQuotient(numerator, denominator) : numerator / denominator;
}

Dim selectExtremum(Op op, const Dim& a, const Dim& b) {
  constexpr Range kSafeToSubtract{-(int64_t{1} << 61), int64_t{1} << 61};
  const auto [low, high] = std::minmax({a.getUnguardedValue(), b.getUnguardedValue()});
  if (Range{low, high}.isWithin(kSafeToSubtract) && (a - b).isDynamic())
    return applyOperation({SymbolKind::Scalar, op}, a.hash() < b.hash() ? Dims{a, b} : Dims{b, a});
  return (a < b) == (op == Op::Min) ? a : b;
}

}  // namespace

Dim::Dim(int64_t coefficient, std::shared_ptr<const Symbol> symbol) : Dim(coefficient) {
  if (!symbol || coefficient == 0) return;
  value_ = narrowToInt64(__int128_t{coefficient} * symbol->value);
  symbol_ = std::move(symbol);
}

Dim Dim::makeVariable(int index, int64_t value, int64_t sizeHint, GuardRecorder& guards) {
  Symbol symbol = describeSymbol({SymbolKind::Variable}, {index});
  std::tie(symbol.value, symbol.sizeHint, symbol.guards) = std::tuple(value, sizeHint, &guards);
  return makeSymbolDim(1, std::move(symbol));
}

Dim Dim::makeDynamic(const Dim& value, int64_t sizeHint, Hash identity) {
  // A uniform has 32 bits.
  if (value < INT32_MIN || value > INT32_MAX) return value;
  Symbol symbol = describeSymbol({SymbolKind::Opaque}, {value, identity});
  symbol.sizeHint = sizeHint;
  return makeSymbolDim(1, std::move(symbol));
}

Dim Dim::apply(Op op, DataType type, DataType operandType, Dims operands) {
  return applyOperation({SymbolKind::Scalar, op, type, operandType}, std::move(operands));
}

int64_t Dim::getSizeHint() const {
  return symbol_ ? evaluateOperation({SymbolKind::Product}, std::array{coefficient_, symbol_->sizeHint}) : value_;
}

bool Dim::variesBetweenRuns() const { return symbol_ && symbol_->guards != nullptr; }

Hash Dim::hash() const { return combineHash(symbol_ ? symbol_->hash : 0, coefficient_); }

int64_t Dim::guardValue() const {
  addGuard(true, Relation::Equal, *this, value_);
  return value_;
}

void Dim::addGuard(bool holds, Relation relation, const Dim& a, const Dim& b) {
  const Dim& varying = a.variesBetweenRuns() ? a : b;
  if (!varying.variesBetweenRuns() || areIdentical(a, b)) return;
  GuardRecorder& guards = *varying.symbol_->guards;
  if (holds) return guards.addGuard({relation, a, b});
  guards.addGuard({relation == Relation::Equal ? Relation::NotEqual : Relation::LessEqual, b, a});
}

Dim Dim::add(const Dim& a, const Dim& b) {
  if (areSameSymbol(a.symbol_, b.symbol_)) return replaceCoefficient(a, __int128_t{a.coefficient_} + b.coefficient_);
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  Dims terms = listTerms(a);
  for (const Dim& term : listTerms(b)) {
    const auto like = std::ranges::find_if(terms, [&](const Dim& x) { return areSameSymbol(x.symbol_, term.symbol_); });
    if (like == terms.end()) {
      terms.push_back(term);
    } else {
      *like = add(*like, term);
      if (like->is(0)) terms.erase(like);
    }
  }
  return buildSum(std::move(terms));
}

Dim Dim::multiply(const Dim& a, const Dim& b) {
  const int64_t coefficient = narrowToInt64(__int128_t{a.coefficient_} * b.coefficient_);
  if (!a.isDynamic() || !b.isDynamic()) return {coefficient, a.isDynamic() ? a.symbol_ : b.symbol_};
  Dims factors = listFactors(a);
  std::ranges::move(listFactors(b), std::back_inserter(factors));
  return buildProduct(coefficient, std::move(factors));
}

Dim Dim::divide(const Dim& a, const Dim& b) {
  if (b == 0) failInvalid("dimension {} is divided by zero", a.value_);
  if (b.isDynamic()) return a.is(0) ? a : divideByDynamic(a, b);
  if (b.is(-1)) return a * -1;
  if (!a.isDynamic() || a.isMultipleOf(b.value_)) return replaceCoefficient(a, floorDivide(a.coefficient_, b.value_));
  return b.value_ > 0 ? divideByLiteral(a, b.value_) : makeQuotient(a, b);
}

Dim minDim(const Dim& a, const Dim& b) { return selectExtremum(Op::Min, a, b); }
Dim maxDim(const Dim& a, const Dim& b) { return selectExtremum(Op::Max, a, b); }
Dim ceilLog2(const Dim& x) { return applyOperation({SymbolKind::CeilLog2}, {x}); }

bool areIdentical(const Dim& a, const Dim& b) {
  return a.getDivisor() == b.getDivisor() && areSameSymbol(a.getSymbol(), b.getSymbol());
}

Dim product(const Dims& dims) { return product(dims, 0, dims.size()); }

Dim product(const Dims& dims, size_t first, size_t last) {
  Dim result = 1;
  for (size_t axis = first; axis < last; ++axis) result = result * dims[axis];
  return result;
}

Dim countElements(const Dims& dims) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.getUnguardedValue());
  const int64_t count = elementCount(shape);
  if (std::ranges::none_of(dims, &Dim::isDynamic)) return count;
  // The same limits on the Dims, so that a run that exceeds them fails the guards.
  const auto isValid = [](const Dim& dim) { return dim >= 0 && dim <= kMaxTensorElements; };
  if (!std::ranges::all_of(dims, isValid)) return elementCount(toShape(dims));
  const Dim total = product(dims);
  return isValid(total) ? total : Dim(count);
}

void guardValues(const Dims& dims) { std::ranges::for_each(dims, &Dim::value); }

Shape toShape(const Dims& dims) { return {dims.begin(), dims.end()}; }
Dims toDims(const Shape& shape) { return {shape.begin(), shape.end()}; }
std::string toString(const Dims& dims) { return texelrt::toString(toShape(dims)); }

Hash hashDims(const Dims& dims) {
  Hash hash = dims.size();
  for (const Dim& dim : dims) hash = combineHash(hash, dim.hash());
  return hash;
}

}  // namespace texelrt::ir
