// Which tensors keep float32 under float16 storage.
#include "compiler/support.h"

namespace texelrt::test {
namespace {

// The activations are within the range of float16, but their squares are not.
TEST(HalfStorage, AMaterializedSquareDoesNotOverflow) {
  for (const Backend backend : kShaderBackends) {
    for (const bool usesPow : {false, true}) {
      for (const bool fuse : {false, true}) {
        Network n;
        const std::string x = n.dense(n.node("Mul", {n.random({64, 32}), n.scalar(500.F)}), 32, 64);
        const std::string squares = usesPow ? n.node("Pow", {x, n.scalar(2.F)}) : n.node("Mul", {x, x});
        // With two consumers and a matrix product before it, the square is materialized even with fusion.
        const std::string rowSums = n.node("ReduceSum", {squares, n.ints({1})});
        const std::string columnSums = n.node("ReduceSum", {squares, n.ints({0})});
        n.output(n.node("Sqrt", {n.node("Add", {rowSums, columnSums})}));
        Session session(n.build(), getSharedDevice(backend), {.fp16 = true, .fuse = fuse});
        expectHostResults(session, n.inputs, 2e-3);
      }
    }
  }
}

}  // namespace
}  // namespace texelrt::test
