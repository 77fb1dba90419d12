// Inputs for which an algebraically equivalent formula would differ from the operator's definition by more than
// rounding.
#include <cmath>

#include "ops/support.h"

namespace texelrt::test {
namespace {

class OperatorNumerics : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(Backends, OperatorNumerics, testing::ValuesIn(kCheckedBackends), formatBackendName);

TEST_P(OperatorNumerics, BatchNormalizationSubtractsALargeMeanBeforeScaling) {
  const Tensor x({3, 1}, Floats{1e6, 1e6 + 0.0625, 1e6 - 0.125});
  const std::vector<Tensor> parameters{makeVector<float>({0.7}), makeVector<float>({0.3}), makeVector<float>({1e6}),
                                       makeVector<float>({1.0 / 256})};
  const Attributes attributes{{"epsilon", 0.0F}};
  const Tensor expected({3, 1}, Floats{0.3, 1, -1.1});
  ModelBuilder b;
  std::vector<std::string> operands{b.input("x", x.shape())};
  for (const Tensor& parameter : parameters) operands.push_back(b.constant(parameter));
  b.output(b.node("BatchNormalization", operands, attributes));
  EXPECT_TRUE(isClose(createSession(b).run({{"x", x}})[0], expected));
  const std::vector<Tensor> inputs{x, parameters[0], parameters[1], parameters[2], parameters[3]};
  EXPECT_TRUE(isClose(runNode({"BatchNormalization", inputs, attributes}), expected));
}

TEST_P(OperatorNumerics, LogSoftmaxKeepsTheLogProbabilityOfADominantClass) {
  const Tensor logits({2, 3}, Floats{0, -18, -18, 4, 4, -HUGE_VALF});
  const float logHalf = std::log(0.5F);
  const Tensor expected({2, 3}, Floats{-2 * std::exp(-18.0F), -18, -18, logHalf, logHalf, -HUGE_VALF});
  EXPECT_TRUE(isClose(runNode({"LogSoftmax", {logits}}), expected, {.atol = 0}));
}

TEST_P(OperatorNumerics, DivisionIsNotReplacedByAReciprocalOutsideTheFloatRange) {
  EXPECT_TRUE(isClose(runNode({"LpNormalization", {makeVector<float>({1e38, -2e38})}, {{"p", int64_t{1}}}}),
                      makeVector<float>({1.0 / 3, -2.0 / 3})));
  const Attributes lrn{{"size", int64_t{1}}, {"alpha", 1e30F}, {"beta", 1.0F}, {"bias", 0.0F}};
  EXPECT_TRUE(isClose(runNode({"LRN", {Tensor({1, 1, 1}, Floats{1.5e4})}, lrn}), Tensor({1, 1, 1}, Floats{1e-34 / 1.5}),
                      {.atol = 0}));
  EXPECT_TRUE(isClose(runNode({"Celu", {makeVector<float>({-2e38})}, {{"alpha", 2e38F}}}),
                      makeVector<float>({2e38F * std::expm1(-1.0F)})));
}

TEST_P(OperatorNumerics, SignHandlesDenormalsAndSpecialValues) {
  const Tensor x = makeVector<float>({1e-45, -1e-39, 0, -0.0, -HUGE_VALF, NAN});
  EXPECT_TRUE(isClose(runNode({"Sign", {x}}), makeVector<float>({1, -1, 0, 0, -1, NAN})));
}

TEST_P(OperatorNumerics, AttentionGivesZerosForAFullyMaskedRowEvenIfItsScoresAreNotFinite) {
  const Tensor queries({1, 1, 2, 1}, Floats{HUGE_VALF, 1}), keys({1, 1, 2, 1}, Floats{1, 1});
  const Tensor values({1, 1, 2, 1}, Floats{3, 5}), mask({2, 2}, Floats{-HUGE_VALF, -HUGE_VALF, 0, 0});
  EXPECT_TRUE(
      isClose(runNode({"Attention", {queries, keys, values, mask}, {}, 23}), Tensor({1, 1, 2, 1}, Floats{0, 4})));
}

}  // namespace
}  // namespace texelrt::test
