// If, Loop, Scan and sequences.
#include "ops/support.h"

namespace texelrt::test {
namespace {

class ControlFlow : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(Backends, ControlFlow, testing::ValuesIn(kCheckedBackends), formatBackendName);

/// Multiplies `x` by `factor` while its sum is below 100, for at most `limit` iterations. Outputs the final value and
/// every iteration number.
ModelBuilder buildDoublingLoop() {
  ModelBuilder body(21, "body_");
  const std::string iteration = body.input("iteration", {}, DataType::Int64);
  body.input("condition", {}, DataType::Bool);
  const std::string doubled = body.node("Mul", {body.input("value", {2}), "factor"});
  body.output(body.node("Less", {body.node("ReduceSum", {doubled}, {{"keepdims", int64_t{0}}}), body.scalar(100.0F)}));
  body.output(doubled);
  body.output(iteration);
  ModelBuilder b;
  b.input("factor", {});
  const auto operands = {b.input("limit", {}, DataType::Int64), b.scalar(true), b.input("x", {2})};
  for (const std::string& name : b.nodeWithOutputs(2, "Loop", operands, {{"body", body.graph()}})) b.output(name);
  return b;
}

TEST_P(ControlFlow, ALoopFollowsItsDataAndItsLimit) {
  Session session = createSession(buildDoublingLoop());
  const auto expectRun = [&](int64_t limit, float start, const Floats& last, const Ints& iterations) {
    const auto outputs =
        session.run({{"factor", makeScalar(2.0F)}, {"limit", makeScalar(limit)}, {"x", makeVector<float>({start, 2})}});
    EXPECT_EQ(getElements<float>(outputs[0]), last);
    EXPECT_EQ(getElements<int64_t>(outputs[1]), iterations);
  };
  expectRun(50, 10, {160, 32}, {0, 1, 2, 3});
  expectRun(50, 30, {120, 8}, {0, 1});
  expectRun(3, 10, {80, 16}, {0, 1, 2});
  expectRun(50, 10, {160, 32}, {0, 1, 2, 3});
}

TEST(LoopUnrolling, ALoopOverConstantsRunsWhileLowering) {
  ModelBuilder body(21, "body_");
  body.input("iteration", {}, DataType::Int64);
  body.input("condition", {}, DataType::Bool);
  const std::string next = body.node("Add", {body.input("value", {100}), body.scalar(1.0F)});
  body.output(body.node("Less", {body.node("ReduceMax", {next}), body.scalar(500.0F)}));
  body.output(next);
  ModelBuilder b;
  b.output(b.node("Loop", {"", b.scalar(true), b.constant(makeVector(Floats(100, 0)))}, {{"body", body.graph()}}));
  EXPECT_EQ(getElements<float>(Session(b.build(), getSharedDevice(Backend::Cpu)).run({})[0]), Floats(100, 500));
}

TEST(LoopUnrolling, AnInfiniteLoopIsRefused) {
  ModelBuilder body(21, "body_");
  body.input("iteration", {}, DataType::Int64);
  body.output(body.input("condition", {}, DataType::Bool));
  body.output(body.node("Neg", {body.input("value", {2})}));
  ModelBuilder b;
  b.output(b.node("Loop", {"", b.scalar(true), b.input("x", {2})}, {{"body", body.graph()}}));
  Session session(b.build(), getSharedDevice(Backend::Cpu));
  EXPECT_THAT([&] { session.run({{"x", randomTensor({2})}}); }, failsWith("Loop_0", "the limit is 10000"));
}

TEST_P(ControlFlow, ScanFollowsItsAxesAndDirections) {
  ModelBuilder body(21, "body_");
  const std::string sum = body.node("Add", {body.input("total", {2}), body.input("column", {2})});
  body.output(sum);
  body.output(body.node("Identity", {sum}));
  ModelBuilder b;
  const Attributes attributes{{"body", body.graph()},         {"num_scan_inputs", int64_t{1}},
                              {"scan_input_axes", Ints{-1}},  {"scan_input_directions", Ints{1}},
                              {"scan_output_axes", Ints{-1}}, {"scan_output_directions", Ints{1}}};
  const auto operands = {b.constant(makeVector<float>({0, 100})), b.input("x", {2, 3})};
  b.output(b.nodeWithOutputs(2, "Scan", operands, attributes)[1]);
  const Tensor sums = createSession(b).run({{"x", Tensor({2, 3}, Floats{1, 2, 3, 4, 5, 6})}})[0];
  EXPECT_TRUE(isClose(sums, Tensor({2, 3}, Floats{6, 5, 3, 115, 111, 106})));
}

TEST_P(ControlFlow, IfFollowsEachRunsCondition) {
  const auto buildBranch = [](const std::string& opType) {
    ModelBuilder branch(21, opType);
    branch.output(branch.node(opType, {"x"}));
    return branch.graph();
  };
  ModelBuilder b;
  const std::string positive = b.node("Greater", {b.node("ReduceSum", {b.input("x", {2})}), b.scalar(0.0F)});
  b.output(b.node("If", {positive}, {{"then_branch", buildBranch("Neg")}, {"else_branch", buildBranch("Relu")}}));
  Session session = createSession(b);
  EXPECT_EQ(getElements<float>(session.run({{"x", makeVector<float>({3, -1})}})[0]), (Floats{-3, 1}));
  EXPECT_EQ(getElements<float>(session.run({{"x", makeVector<float>({-3, 1})}})[0]), (Floats{0, 1}));
}

TEST_P(ControlFlow, SequencesPassBetweenNodes) {
  ModelBuilder body(21, "body_");
  body.output(body.node("Neg", {body.input("item", {-1})}));
  ModelBuilder b;
  std::string parts = b.node("SplitToSequence", {b.input("x", {5}), b.scalar<int64_t>(2)});
  parts = b.node("SequenceInsert", {parts, b.node("SequenceAt", {parts, b.scalar<int64_t>(-1)}), b.scalar<int64_t>(0)});
  parts = b.node("SequenceMap", {b.node("SequenceErase", {parts, b.scalar<int64_t>(1)})}, {{"body", body.graph()}});
  parts = b.node("OptionalGetElement", {b.node("Optional", {parts})});
  b.output(b.node("ConcatFromSequence", {parts}, {{"axis", int64_t{0}}}));
  b.output(b.node("SequenceLength", {parts}));
  const auto outputs = createSession(b).run({{"x", makeVector<float>({1, 2, 3, 4, 5})}});
  EXPECT_EQ(getElements<float>(outputs[0]), (Floats{-5, -3, -4, -5}));
  EXPECT_EQ(getElements<int64_t>(outputs[1]), Ints{3});
}

TEST_P(ControlFlow, LoopBodyInputsHaveTheirDeclaredRank) {
  for (const Shape& declared : {Shape{}, Shape{1}}) {
    ModelBuilder body(21, "body_");
    const std::string iteration = body.input("iteration", declared, DataType::Int64);
    body.output(body.input("condition", declared, DataType::Bool));
    body.output(iteration);
    body.output(body.node("Identity", {"condition"}));
    ModelBuilder b;
    const std::string condition = declared.empty() ? b.constant(makeScalar(true).reshaped({1})) : "";
    const auto operands = {b.scalar<int64_t>(3), condition};
    for (const std::string& name : b.nodeWithOutputs(2, "Loop", operands, {{"body", body.graph()}})) b.output(name);
    for (const Tensor& output : createSession(b).run({})) {
      EXPECT_EQ(output.shape(), (declared.empty() ? Shape{3} : Shape{3, 1}));
    }
  }
}

TEST_P(ControlFlow, ALoopWithNoIterationInfersTheShapeOfItsScanOutput) {
  ModelBuilder body(21, "body_");
  const std::string iteration = body.input("iteration", {}, DataType::Int64);
  body.output(body.input("condition", {}, DataType::Bool));
  body.output(body.node("Gather", {"x", iteration}));
  ModelBuilder b;
  b.input("x", {-1, -1});
  b.output(b.node("Loop", {b.input("limit", {}, DataType::Int64), ""}, {{"body", body.graph()}}));
  Session session = createSession(b);
  // With no rows, the Gather would fail if the body ran.
  for (const int64_t rowCount : {4, 0}) {
    const Tensor rows = session.run({{"x", randomTensor({rowCount, 3})}, {"limit", makeScalar<int64_t>(0)}})[0];
    EXPECT_EQ(rows.shape(), (Shape{0, 3}));
  }
}

TEST_P(ControlFlow, AScanOfLengthZeroInfersTheShapeOfItsScanOutput) {
  ModelBuilder body(21, "body_");
  body.output(body.node("Neg", {body.input("row", {-1})}));
  const Attributes attributes{{"body", body.graph()}, {"num_scan_inputs", int64_t{1}}, {"scan_output_axes", Ints{1}}};
  EXPECT_EQ(runNode({"Scan", {randomTensor({0, 3})}, attributes}).shape(), (Shape{3, 0}));
}

TEST_P(ControlFlow, ConcatIgnoresTheOtherDimensionsOfAnEmptyInput) {
  const Tensor x = randomTensor({4, 3});
  for (const Shape& emptyShape : {Shape{0}, Shape{0, 0}}) {
    EXPECT_TRUE(isClose(runNode({"Concat", {randomTensor(emptyShape), x}, {{"axis", int64_t{1}}}}), x));
  }
}

}  // namespace
}  // namespace texelrt::test
