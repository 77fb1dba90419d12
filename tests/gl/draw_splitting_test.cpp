// Embedded drivers reset the GPU when one submission runs too long, so long passes must be split.
#include "gl/intercepted_context.h"

namespace texelrt::gl {
namespace {

using ::testing::ContainsRegex;

/// Reports the renderer as a mobile GPU, and logs the calls that reach the real driver.
class DrawSplitting : public InterceptedContext {
 protected:
  DrawSplitting() {
    replaceFunction("glUseProgram", useProgram);
    replaceFunction("glDrawArrays", drawArrays);
    replaceFunction("glFlush", flush);
  }

  /// Runs and verifies a `side` × `side` matrix product. Returns one letter for each call of the
  /// run: P for glUseProgram, D for glDrawArrays and F for glFlush.
  static std::string logMatMulCalls(int64_t side) {
    test::ModelBuilder builder;
    builder.output(builder.node("MatMul", {builder.input("a", {side, side}), builder.input("b", {side, side})}));
    const Inputs inputs = {{"a", test::randomTensor({side, side}, 1, 0, 1)},
                           {"b", test::randomTensor({side, side}, 2, 0, 1)}};
    Session session(builder.build(), adoptAs("Mali-G52"));
    callLog.clear();
    EXPECT_THAT(session.run(inputs)[0],
                test::tensorNear(Session(builder.build(), Device(Backend::Cpu)).run(inputs)[0]));
    return callLog;
  }

 private:
  static void useProgram(GLuint program) {
    callLog += 'P';
    realApi->UseProgram(program);
  }
  static void drawArrays(GLenum mode, GLint first, GLsizei count) {
    callLog += 'D';
    drawAndFinish(mode, first, count);
  }
  static void flush() {
    callLog += 'F';
    realApi->Flush();
  }

  static inline std::string callLog;
};

TEST_F(DrawSplitting, ALongPassIsSeveralDrawsWithFlushesBetween) {
  EXPECT_THAT(logMatMulCalls(1024), ContainsRegex("P(D+F){2,}D"));
}

TEST_F(DrawSplitting, AShortPassHasNoFlushBetweenItsDraws) {
  const std::string calls = logMatMulCalls(64);
  EXPECT_THAT(calls, ContainsRegex("PD"));
  EXPECT_THAT(calls, ::testing::Not(ContainsRegex("DF+D")));
}

}  // namespace
}  // namespace texelrt::gl
