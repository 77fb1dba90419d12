#include <bit>
#include <numbers>

#include "ops/activations.h"
#include "ops/builders.h"
#include "ops/graph_lowerer.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"
#include "ops/tensor/threefry.h"

namespace texelrt::ops {
namespace {

/// Counter-based random numbers, so that each shader invocation computes its own. The key is the node's seed, or else
/// the node's name and the run's seed. The counter is the element's flat index and the node's loop iteration.
class RandomGenerator {
 public:
  RandomGenerator(Context& c, Dims shape, std::optional<uint64_t> seed)
      : shape_(std::move(shape)), iteration_(c.getLowerer().takeIterationKey(c.getNode())) {
    const uint64_t bits = seed.value_or(hashText(c.getNode().name));
    const auto makeWord = [](uint64_t value) { return ir::literal(DataType::UInt32, static_cast<uint32_t>(value)); };
    key_ = {makeWord(bits), seed ? makeWord(bits >> 32) : c.graph.getRunSeed().at({})};
  }
  /// Reads the float attribute `seed`.
  RandomGenerator(Context& c, Dims shape)
      : RandomGenerator(
            c, std::move(shape),
            c.hasAttribute("seed") ? std::optional(std::bit_cast<uint64_t>(c.readFloat("seed"))) : std::nullopt) {}

  /// A Float32 strictly between 0 and 1.
  Expr sampleUniform(const Index& index) const { return convertToUnitInterval(generateBits(index)[0]); }

  /// A standard normal Float32, by the Box-Muller transform.
  Expr sampleNormal(const Index& index) const {
    const WordPair bits = generateBits(index);
    const Expr angle = (convertToUnitInterval(bits[1]) - 0.5) * (2 * std::numbers::pi);
    return ir::sqrt(relu(ir::log(convertToUnitInterval(bits[0])) * -2)) * ir::apply(Op::Cos, {angle});
  }

 private:
  static Expr convertToUnitInterval(const Expr& word) {
    return (ir::cast(word >> 9, DataType::Float32) + 0.5) * 0x1p-23;
  }

  WordPair generateBits(const Index& index) const {
    return computeThreefry({ir::cast(ir::flatten(index, shape_), DataType::UInt32), iteration_}, key_);
  }

  Dims shape_;
  Expr iteration_;
  WordPair key_;
};

/// The shape and type of a generator's output, from its input or its attributes.
std::pair<Dims, DataType> readOutputShapeAndType(Context& c) {
  const bool isLikeOperator = c.getNode().opType.ends_with("Like");
  if (!isLikeOperator && !c.hasAttribute("shape")) failInvalid("attribute 'shape' is missing");
  const DataType type = readTypeAttribute(c, "dtype", isLikeOperator ? c.getInput(0).type() : DataType::Float32);
  if (!isFloat(type)) failInvalid("attribute 'dtype' must be a floating-point type, not {}", toString(type));
  return {isLikeOperator ? c.getInput(0).shape() : ir::toDims(c.readInts("shape")), type};
}

Value generateTensor(Context& c, const std::function<Expr(const RandomGenerator&, const Index&)>& element) {
  const auto result = readOutputShapeAndType(c);
  const RandomGenerator generator(c, result.first);
  return c.graph.map(result.first,
                     [&](const Index& index) { return ir::cast(element(generator, index), result.second); });
}

Value lowerRandomUniform(Context& c) {
  const double low = c.readFloat("low", 0);
  const double high = c.readFloat("high", 1);
  return generateTensor(c, [&](const RandomGenerator& generator, const Index& index) {
    return generator.sampleUniform(index) * (high - low) + low;
  });
}

Value lowerRandomNormal(Context& c) {
  const double mean = c.readFloat("mean", 0);
  const double scale = c.readFloat("scale", 1);
  return generateTensor(c, [&](const RandomGenerator& generator, const Index& index) {
    return generator.sampleNormal(index) * scale + mean;
  });
}

Value lowerBernoulli(Context& c) {
  const Value probabilities = requireFloat(c.getInput(0), "input 0");
  const DataType type = readTypeAttribute(c, "dtype", probabilities.type());
  const RandomGenerator generator(c, probabilities.shape());
  return c.graph.map(probabilities.shape(), [&](const Index& index) {
    return ir::cast(generator.sampleUniform(index) < ir::cast(probabilities.at(index), DataType::Float32), type);
  });
}

/// Gumbel-max sampling: the argmax of the log-probabilities plus Gumbel noise.
Value lowerMultinomial(Context& c) {
  const Value logits = requireRank(requireFloat(c.getInput(0), "input 0"), 2, "input 0");
  const DataType type = readTypeAttribute(c, "dtype", DataType::Int32);
  const Dims shape{logits.dim(0), c.readInt("sample_size", 1), logits.dim(1)};
  const RandomGenerator generator(c, shape);
  const Value scores = c.graph.map(shape, [&](const Index& index) {
    const Expr exponential = ir::maximum(-ir::log(generator.sampleUniform(index)), 0x1p-24);
    return ir::cast(logits.at({index[0], index[2]}), DataType::Float32) - ir::log(exponential);
  });
  return castTo(c.graph, findExtremumIndex(c.graph, scores, 2, false, Combiner::Max), type);
}

Value lowerDropout(Context& c) {
  const Value x = requireFloat(c.getInput(0), "input 0");
  if (!c.hasInput(2) || c.resolveDim(c.getInput(2)) == 0) {
    c.ignoreAttributes({"ratio", "seed", "is_test"});
    if (c.hasOutput(1))
      c.setOutput(1, fill(c.graph, x.shape(), ir::literal(c.getOpset() < 10 ? x.type() : DataType::Bool, 1)));
    return x;
  }
  const Value ratio = c.hasInput(1) ? castTo(c.graph, c.getInput(1), DataType::Float32) : fill(c.graph, {}, 0.5);
  c.graph.addAssertion(mapElementwise(c.graph, ratio, [](const Expr& r) { return r >= 0 && r < 1; }),
                       "ratio must be at least 0 and less than 1");
  const Expr dropProbability = loadOnlyElement(ratio, "ratio");
  const RandomGenerator generator(c, x.shape(),
                                  c.hasAttribute("seed") ? std::optional<uint64_t>(c.readInt("seed")) : std::nullopt);
  const Value keepMask =
      c.graph.map(x.shape(), [&](const Index& index) { return generator.sampleUniform(index) >= dropProbability; });
  c.setOutput(1, keepMask);
  return mapElementwise(c.graph, x, keepMask, [&](const Expr& element, const Expr& isKept) {
    return element * ir::castUnrounded(ir::select(isKept, 1 / (1 - dropProbability), 0), x.type());
  });
}

}  // namespace

Family getRandomFamily() {
  static constexpr Operator kOperators[] = {
      {"Bernoulli", 15, 1, "dtype seed", lowerBernoulli},
      {"Dropout", 6, 3, "ratio seed is_test", lowerDropout},
      {"Multinomial", 7, 1, "dtype sample_size seed", lowerMultinomial},
      {"RandomNormal", 1, 0, "dtype mean scale seed shape", lowerRandomNormal},
      {"RandomNormalLike", 1, 1, "dtype mean scale seed", lowerRandomNormal},
      {"RandomUniform", 1, 0, "dtype high low seed shape", lowerRandomUniform},
      {"RandomUniformLike", 1, 1, "dtype high low seed", lowerRandomUniform},
  };
  return {"Random numbers", kOperators};
}

}  // namespace texelrt::ops
