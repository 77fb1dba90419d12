// A node that cannot run causes an error that names it, and the session remains usable.
#include <set>

#include "ops/support.h"

namespace texelrt::test {
namespace {

Tensor makeZeros(const Shape& shape, DataType type = DataType::Float32) { return {type, shape}; }
Tensor makeInts(const Ints& values) { return makeVector(values); }

TEST(Refusal, InvalidNodesAreNamed) {
  constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();
  const Tensor matrix = makeZeros({2, 3});
  const Tensor image = makeZeros({1, 4, 3, 3});
  const Tensor integers = makeZeros({2, 3}, DataType::Int32);
  const std::vector<std::pair<OneNode, std::string>> cases = {
      {{"Blend", {matrix}}, "operator Blend is not supported"},
      {{"Relu", {matrix}, {}, 30}, "not in opset 30"},
      {{"Gemm", {image, matrix}, {}, 28}, "A must have rank 2"},
      {{"Gelu", {matrix}, {}, 17}, "opsets 20 to 29"},
      {{"Relu", {matrix}, {{"alpha", 1.0F}}}, "attribute 'alpha'"},
      {{"Clip", {matrix}, {{"min", 1.0F}}}, "attribute 'min' does not apply"},
      {{"Elu", {matrix}, {{"alpha", int64_t{1}}}}, "'alpha' must be a float"},
      {{"Gelu", {matrix}, {{"approximate", "fast"}}}, "one of none, tanh"},
      {{"Concat", {matrix, matrix}}, "'axis' is missing"},
      {{"Cast", {matrix}, {{"to", int64_t{8}}}}, "attribute 'to'"},
      {{"Relu", {matrix, matrix}}, "at most 1 input"},
      {{"Relu", {matrix}, {}, 21, 2}, "no output 1"},
      {{"Add", {matrix}}, "input 1 is missing"},
      {{"Add", {matrix, makeZeros({4})}}, "do not broadcast"},
      {{"Add", {matrix, integers}}, "float32 and int32"},
      {{"Sqrt", {integers}}, "must be of a floating-point type, not int32"},
      {{"And", {matrix, matrix}}, "must be bool"},
      {{"Mod", {matrix, matrix}}, "'fmod'"},
      {{"Celu", {matrix}, {{"alpha", 0.0F}}}, "must not be zero"},
      {{"PRelu", {makeZeros({3}), matrix}}, "slope of shape [2, 3] must broadcast"},
      {{"BitCast", {matrix}, {{"to", int64_t{7}}}, 26}, "differ in size"},
      {{"Reshape", {matrix, makeInts({4})}}, "cannot be reshaped to [4]"},
      {{"Reshape", {matrix, makeInts({-1, -1})}}, "one -1"},
      {{"Reshape", {matrix, makeInts({kInt64Max, kInt64Max, -1})}}, "overflows"},
      {{"Reshape", {matrix, makeZeros({2})}}, "must be of an integer type"},
      {{"Reshape", {makeZeros({1}), makeInts(Ints(100, 1))}}, "at least 65 axes; the limit is 64"},
      {{"Squeeze", {matrix, makeInts({0})}}, "not of size 1"},
      {{"Unsqueeze", {matrix, makeInts({0, 0})}}, "contain axis 0 twice"},
      {{"Transpose", {matrix}, {{"perm", Ints{0}}}}, "'perm' must have 2 entries, not 1"},
      {{"Concat", {matrix, makeZeros({2, 4})}, {{"axis", int64_t{0}}}}, "cannot be concatenated"},
      {{"Split", {matrix, makeInts({kInt64Max, 3})}, {}, 21, 2}, "cannot be split"},
      {{"Split", {makeZeros({5})}, {}, 13, 2}, "cannot be split"},
      {{"Slice", {matrix, makeInts({0}), makeInts({1}), makeInts({0}), makeInts({0})}}, "must not be zero"},
      {{"Slice", {matrix, makeInts({0, 0, 0}), makeInts({1, 1, 1})}}, "no axis 2"},
      {{"Expand", {matrix, makeInts({1 << 20, 1 << 20, 1, 1})}}, "past the limit"},
      {{"Tile", {matrix, makeInts({kInt64Max, 1})}}, "overflows"},
      {{"ConstantOfShape", {makeInts({2, -1})}}, "negative"},
      {{"Range", {makeScalar(0.0F), makeScalar(1e30F), makeScalar(1.0F)}}, "start, limit and delta give"},
      {{"Range", {makeScalar(0), makeScalar(1), makeScalar(0)}}, "must not be zero"},
      {{"Pad", {matrix, makeInts({0, 0})}}, "pads must have 4 entries, not 2"},
      {{"Pad", {matrix, makeInts({0, -2, 0, -2})}}, "negative"},
      {{"Pad", {makeZeros({0}), makeInts({1, 1})}, {{"mode", "edge"}}}, "mode 'edge' needs a non-empty axis"},
      {{"DepthToSpace", {image}, {{"blocksize", int64_t{3}}}}, "channel count 4 is not divisible by blocksize^2 = 9"},
      {{"DepthToSpace", {matrix}, {{"blocksize", int64_t{1}}}}, "must have rank 4"},
      {{"SpaceToDepth", {image}, {{"blocksize", int64_t{0}}}}, "must be positive"},
      {{"ReverseSequence", {matrix, makeInts({1, 3, 1})}}, "sequence_lens must be from 0 to 2"},
      {{"Gather", {matrix, makeInts({2})}}, "for an axis of size 2"},
      {{"Gather", {matrix, makeInts({-kInt64Max})}}, "for an axis of size 2"},
      {{"Gather", {makeZeros({0, 3}), makeInts({0})}}, "for an axis of size 0"},
      {{"GatherElements", {matrix, makeZeros({2, 4}, DataType::Int64)}}, "exceed data of shape [2, 3] on axis 1"},
      {{"GatherND", {matrix, makeInts({1, 3})}}, "for an axis of size 3"},
      {{"GatherND", {matrix, makeInts({0, 0, 0})}}, "do not match data of shape"},
      {{"ReduceSum", {matrix, makeInts({2})}}, "axis 2 is out of range for rank 2"},
      {{"ArgMax", {makeZeros({0, 3})}}, "is empty"},
      {{"Dropout", {matrix, makeScalar(1.0F), makeScalar(true)}}, "ratio must be"},
      {{"SequenceAt", {matrix, makeInts({0})}}, "must be a sequence"},
  };
  for (const Backend backend : {Backend::Cpu, Backend::Gl}) {
    for (const auto& testCase : cases) {
      EXPECT_THAT([&] { testCase.first.run(backend); }, failsWith(testCase.first.opType + "_0", testCase.second));
    }
  }
}

TEST(Refusal, ASessionRemainsUsableAfterAnOutOfRangeIndex) {
  ModelBuilder b;
  b.output(b.node("Gather", {b.constant(makeVector<float>({10, 11, 12})), b.input("ids", {2}, DataType::Int64)}));
  for (const Backend backend : kCheckedBackends) {
    Session session(b.build(), getSharedDevice(backend));
    EXPECT_THAT([&] { session.run({{"ids", makeInts({0, 3})}}); },
                failsWith("Gather_0", "indices must be from -3 to 2"));
    EXPECT_EQ(getElements<float>(session.run({{"ids", makeInts({-1, 1})}})[0]), (Floats{12, 11}));
  }
}

TEST(Refusal, EveryLiveUnsupportedNodeIsListed) {
  ModelBuilder inner(21, "inner_");
  inner.output(inner.node("Blur", {"x"}));
  ModelBuilder b;
  b.node("Unused", {b.input("x", {2})});
  b.output(b.node("Blend", {"x"}));
  b.output(b.node("If", {b.scalar(true)}, {{"then_branch", inner.graph()}, {"else_branch", inner.graph()}}));
  std::set<std::string> names;
  for (const UnsupportedNode& node : findUnsupportedNodes(b.build())) names.insert(node.node);
  EXPECT_THAT(names, testing::ElementsAre("Blend_1", "inner_Blur_0"));
}

}  // namespace
}  // namespace texelrt::test
