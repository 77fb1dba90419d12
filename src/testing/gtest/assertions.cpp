#include <algorithm>
#include <format>

#include "texelrt/testing.h"

namespace texelrt {

void PrintTo(const Tensor& tensor, std::ostream* out) {
  constexpr int64_t kMaxPrintedValues = 8;
  const Tensor head = Tensor::view(tensor.type(), {std::min(kMaxPrintedValues, tensor.size())}, tensor.bytes().data());
  const Tensor values = head.cast(DataType::Float64);
  *out << toString(tensor.type()) << ' ' << toString(tensor.shape());
  for (const double value : values.data<double>()) *out << std::format(" {:.7g}", value);
  if (tensor.size() > kMaxPrintedValues) *out << " ...";
}

namespace test {
namespace {

using ::testing::AssertionResult;

class TensorNear : public ::testing::MatcherInterface<const Tensor&> {
 public:
  TensorNear(Tensor expected, const Tolerance& tolerance) : expected_(std::move(expected)), tolerance_(tolerance) {}

  bool MatchAndExplain(const Tensor& actual, ::testing::MatchResultListener* listener) const override {
    const Difference difference = measureDifference(actual, expected_, tolerance_);
    if (!difference.match) *listener << difference.description;
    return difference.match;
  }
  void DescribeTo(std::ostream* out) const override { PrintTo(expected_, &(*out << "is near ")); }
  void DescribeNegationTo(std::ostream* out) const override { PrintTo(expected_, &(*out << "is not near ")); }

 private:
  Tensor expected_;
  Tolerance tolerance_;
};

}  // namespace

::testing::Matcher<const Tensor&> tensorNear(Tensor expected, const Tolerance& tolerance) {
  return ::testing::MakeMatcher(new TensorNear(std::move(expected), tolerance));
}

AssertionResult backendsAgree(const Model& model, const Inputs& inputs, const std::vector<Backend>& backends,
                              const Tolerance& tolerance) {
  std::vector<Side> sides;
  for (const Backend backend : backends) sides.push_back({Device(backend)});
  return sidesAgree(model, inputs, std::move(sides), tolerance);
}

AssertionResult sidesAgree(const Model& model, const Inputs& inputs, std::vector<Side> sides,
                           const Tolerance& tolerance, const std::string& extractDirectory) {
  const Comparison comparison = compare(model, inputs, std::move(sides), {.tolerance = tolerance});
  AssertionResult result = AssertionResult(comparison.match) << comparison.summary;
  for (const Finding& finding : comparison.findings)
    result << '\n' << finding.tensor.node << ": " << finding.explanation;
  if (!comparison.match && !extractDirectory.empty() && !comparison.findings.empty() &&
      comparison.findings.back().shaderPath.empty()) {
    extractCase(comparison, extractDirectory);
    result << "\nextracted into " << extractDirectory;
  }
  return result;
}

AssertionResult matchesGolden(const Tensor& image, const std::string& path, const GoldenTolerance& tolerance) {
  const GoldenResult result = compareWithGolden(image, path, tolerance);
  return AssertionResult(result.match) << result.message;
}

}  // namespace test
}  // namespace texelrt
