// The random operators: the generator's known answers, their distributions, and their seeds.
#include <cmath>
#include <numeric>

#include "ops/support.h"
#include "ops/tensor/threefry.h"

namespace texelrt::test {
namespace {

class RandomOperators : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(Backends, RandomOperators, testing::ValuesIn(kCheckedBackends), formatBackendName);

TEST(Threefry, MatchesThePublishedKnownAnswers) {
  // The rows "threefry2x32 20" of Random123's kat_vectors: counter, key and result.
  constexpr uint32_t kVectors[][6] = {{0, 0, 0, 0, 0x6b200159, 0x99ba4efe},
                                      {0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0x1cb996fc, 0xbb002be7},
                                      {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xc4923a9c, 0x483df7a0}};
  const auto makeWord = [](uint32_t value) { return ir::literal(DataType::UInt32, value); };
  for (const auto& row : kVectors) {
    const ops::WordPair result =
        ops::computeThreefry({makeWord(row[0]), makeWord(row[1])}, {makeWord(row[2]), makeWord(row[3])});
    EXPECT_EQ(result[0].asInteger(), row[4]);
    EXPECT_EQ(result[1].asInteger(), row[5]);
  }
}

TEST_P(RandomOperators, EveryBackendComputesThreefryExactly) {
  const OneNode node{"RandomUniform", {}, {{"shape", Ints{1001}}, {"seed", 0.0F}}};
  const Tensor samples = runNode(node);
  EXPECT_EQ(samples.data<float>()[0], ((0x6b200159 >> 9) + 0.5) * 0x1p-23);
  EXPECT_TRUE(isClose(samples, node.run(Backend::Cpu)[0], {.rtol = 0, .atol = 0}));
}

/// The Kolmogorov-Smirnov statistic of `probabilities` against the uniform distribution, times sqrt(sample count).
double computeKolmogorovStatistic(std::vector<double> probabilities) {
  std::ranges::sort(probabilities);
  const auto count = static_cast<double>(probabilities.size());
  double distance = 0;
  for (double rank = 0; const double probability : probabilities) {
    distance = std::max({distance, probability - rank / count, (rank + 1) / count - probability});
    ++rank;
  }
  return distance * std::sqrt(count);
}

TEST(RandomSeeds, EachElementHasItsDistributionAcrossSeeds) {
  constexpr int kSeedCount = 500;
  constexpr int kElementCount = 8;
  constexpr double kCriticalValue = 2.23;  // For a significance level of 1e-4.
  for (const std::string opType : {"RandomUniform", "RandomNormal"}) {
    std::vector<std::vector<double>> probabilities(kElementCount);
    for (int seed = 0; seed < kSeedCount; ++seed) {
      const OneNode node{opType, {}, {{"shape", Ints{kElementCount}}, {"seed", static_cast<float>(seed)}}};
      const Floats samples = getElements<float>(node.run(Backend::Cpu)[0]);
      for (int i = 0; i < kElementCount; ++i) {
        probabilities[i].push_back(opType == "RandomNormal" ? std::erfc(-samples[i] / std::sqrt(2.0)) / 2 : samples[i]);
      }
    }
    for (int i = 0; i < kElementCount; ++i) {
      EXPECT_LT(computeKolmogorovStatistic(probabilities[i]), kCriticalValue) << opType << ", element " << i;
    }
  }
}

double computeMoment(const Tensor& tensor, int power) {
  const Floats values = getElements<float>(tensor.cast(DataType::Float32));
  const auto add = [&](double sum, float value) { return sum + std::pow(value, power); };
  return std::accumulate(values.begin(), values.end(), 0.0, add) / static_cast<double>(values.size());
}

TEST_P(RandomOperators, RandomNumbersHaveTheirDistribution) {
  const Shape shape{201, 199};
  const Tensor uniform = runNode({"RandomUniform", {}, {{"shape", shape}, {"low", -1.0F}, {"high", 3.0F}}});
  EXPECT_NEAR(computeMoment(uniform, 1), 1, 0.03);
  EXPECT_NEAR(computeMoment(uniform, 2), 7.0 / 3, 0.07);
  const Tensor normal = runNode({"RandomNormalLike", {uniform}, {{"scale", 2.0F}}});
  EXPECT_NEAR(computeMoment(normal, 1), 0, 0.05);
  EXPECT_NEAR(computeMoment(normal, 2), 4, 0.15);
  EXPECT_NEAR(computeMoment(normal, 4), 48, 4);
  const Tensor quarters(shape, Floats(201L * 199, 0.25));
  EXPECT_NEAR(computeMoment(runNode({"Bernoulli", {quarters}}), 1), 0.25, 0.012);
  const Tensor dropped = runNode({"Dropout", {quarters, makeScalar(0.75F), makeScalar(true)}});
  EXPECT_NEAR(computeMoment(dropped, 1), 0.25, 0.012);
  EXPECT_NEAR(computeMoment(dropped, 2), 0.25, 0.012);
  const Tensor logits({1, 3}, Floats{0, -HUGE_VALF, std::log(3.0F)});
  const Tensor classes = runNode({"Multinomial", {logits}, {{"sample_size", int64_t{20000}}}});
  EXPECT_NEAR(computeMoment(classes, 1), 1.5, 0.03);
  EXPECT_NEAR(computeMoment(classes, 2), 3, 0.06);
}

TEST_P(RandomOperators, OnlyASeedMakesRandomNumbersRepeat) {
  const OneNode seeded{"RandomUniform", {}, {{"shape", Ints{9}}, {"seed", 5.0F}}};
  ModelBuilder b;
  b.output(b.node(seeded.opType, {}, seeded.attributes));
  for (int i = 0; i < 2; ++i) b.output(b.node(seeded.opType, {}, {{"shape", Ints{9}}}));
  Session session = createSession(b);
  const auto first = session.run({});
  const auto second = session.run({});
  EXPECT_TRUE(isClose(second[0], seeded.run(Backend::Cpu)[0]));
  EXPECT_FALSE(isClose(first[1], first[2]));
  EXPECT_FALSE(isClose(first[1], second[1]));
}

}  // namespace
}  // namespace texelrt::test
