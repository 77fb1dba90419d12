// The workarounds for tile-based GPUs: detecting dropped draws, and not loading targets into tile memory.
#include "gl/intercepted_context.h"

namespace texelrt::gl {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kUnknownRenderer = "An unknown GPU";

Tensor computeOnCpu(const Model& model, const Inputs& inputs) {
  return Session(model, Device(Backend::Cpu)).run(inputs)[0];
}

struct DeviceVariant {
  const char* name;
  DeviceOptions options;
  bool fp16 = false;
};

/// Like a driver whose compiler fails at the first draw, it drops every launch of the program with index
/// `droppedProgramIndex`, counted in the order of first use.
class DroppedDraws : public InterceptedContext, public ::testing::WithParamInterface<DeviceVariant> {
 protected:
  DroppedDraws() : InterceptedContext(GetParam().options) {
    replaceFunction(
        "glDrawArrays", +[](GLenum mode, GLint first, GLsizei count) {
          if (recordLaunch()) drawAndFinish(mode, first, count);
        });
    replaceFunction(
        "glDispatchCompute", +[](GLuint x, GLuint y, GLuint z) {
          if (recordLaunch()) realApi->DispatchCompute(x, y, z);
        });
    replaceFunction(
        "glReadPixels", +[](GLint x, GLint y, GLsizei width, GLsizei height, GLenum layout, GLenum type, void* pixels) {
          ++readbackCount;
          realApi->ReadPixels(x, y, width, height, layout, type, pixels);
        });
  }

  static Session createSession(const Model& model, int droppedIndex = -1) {
    droppedProgramIndex = -1;
    Session session(model, adoptAs(kUnknownRenderer, GetParam().options), {.fp16 = GetParam().fp16, .fuse = false});
    usedPrograms.clear();
    droppedProgramIndex = droppedIndex;
    return session;
  }

  static inline std::vector<GLint> usedPrograms;
  static inline int readbackCount = 0;

 private:
  /// Returns whether to execute the launch.
  static bool recordLaunch() {
    const GLint program = realApi->queryInteger(GL_CURRENT_PROGRAM);
    if (!std::ranges::contains(usedPrograms, program)) usedPrograms.push_back(program);
    return std::ranges::find(usedPrograms, program) - usedPrograms.begin() != droppedProgramIndex;
  }

  static inline int droppedProgramIndex = -1;
};

TEST_P(DroppedDraws, EachProgramCausesADeviceErrorInEveryRun) {
  const Model model = buildDenseModel();
  const Inputs inputs = {{"x", test::randomTensor({2, 64})}};
  EXPECT_THAT(createSession(model).run(inputs)[0], test::tensorNear(computeOnCpu(model, inputs), {.relativeL2 = 1e-2}));
  const auto programCount = static_cast<int>(usedPrograms.size());
  ASSERT_GE(programCount, 2);
  for (int programIndex = 0; programIndex < programCount; ++programIndex) {
    Session session = createSession(model, programIndex);
    for (int runIndex = 0; runIndex < 2; ++runIndex)
      EXPECT_THAT([&] { session.run(inputs); }, throwsError(ErrorKind::Device, "the driver dropped a"));
  }
}

TEST_P(DroppedDraws, AResultThatEqualsAFillValueIsAccepted) {
  for (const uint32_t bits : {0U, 1U, std::bit_cast<uint32_t>(1.0F), 0xFFFFFFFFU}) {
    const std::vector<uint32_t> words(64, bits);
    const Tensor x = Tensor::view(DataType::Float32, {8, 8}, words.data());
    test::ModelBuilder builder;
    builder.output(builder.node("Transpose", {builder.input("x", {8, 8})}));
    EXPECT_THAT(createSession(builder.build()).run({{"x", x}})[0], test::tensorNear(x)) << bits;
  }
}

TEST_P(DroppedDraws, WritingTheCallersTextureIsCheckedOnlyOnce) {
  if (GetParam().options.backend != Backend::Gl) GTEST_SKIP() << "only gl binds textures";
  Texture texture{.width = 8, .height = 8};
  realApi->GenTextures(1, &texture.name);
  realApi->BindTexture(GL_TEXTURE_2D, texture.name);
  realApi->TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
  const Model model = buildUnaryModel("Abs", {1, 3, 8, 8});
  const auto runToTexture = [&](Session& session) {
    session.run({{"x", test::randomTensor({1, 3, 8, 8})}}, {.toTextures = {{model.outputs()[0].name, texture}}});
  };

  Session session = createSession(model);
  runToTexture(session);
  readbackCount = 0;
  runToTexture(session);
  EXPECT_EQ(readbackCount, 0);

  Session failingSession = createSession(model, static_cast<int>(usedPrograms.size()) - 1);
  EXPECT_THAT([&] { runToTexture(failingSession); }, throwsError(ErrorKind::Device, "the driver dropped a draw"));
}

INSTANTIATE_TEST_SUITE_P(, DroppedDraws,
                         ::testing::Values(DeviceVariant{"Es", {.api = GlApi::Es}},
                                           DeviceVariant{"EsHalf", {.api = GlApi::Es}, true},
                                           DeviceVariant{"EsMinimum", {.limits = Limits::Es3Minimum}},
                                           DeviceVariant{"EsMinimumHalf", {.limits = Limits::Es3Minimum}, true},
                                           DeviceVariant{"DesktopHalf", {.api = GlApi::Desktop}, true},
                                           DeviceVariant{"Angle", {.context = ContextKind::Angle}},
                                           DeviceVariant{"Compute", {.backend = Backend::GlCompute}}),
                         [](const auto& info) { return info.param.name; });

class TileMemory : public InterceptedContext {
 protected:
  TileMemory() {
    replaceFunction(
        "glDrawArrays", +[](GLenum mode, GLint first, GLsizei count) {
          callLog += 'D';
          drawAndFinish(mode, first, count);
        });
    replaceFunction(
        "glClearBufferfv", +[](GLenum buffer, GLint index, const GLfloat* value) {
          callLog += 'C';
          realApi->ClearBufferfv(buffer, index, value);
        });
  }

  /// Returns one letter for each call of a warm run: C for glClearBufferfv and D for glDrawArrays.
  static std::string logWarmRun(const char* rendererName) {
    const Model model = buildUnaryModel("Tanh", {64, 256});
    const Inputs inputs = {{"x", test::randomTensor({64, 256})}};
    Session session(model, adoptAs(rendererName));
    session.run(inputs);
    callLog.clear();
    EXPECT_THAT(session.run(inputs)[0], test::tensorNear(computeOnCpu(model, inputs)));
    return callLog;
  }

  static inline std::string callLog;
};

TEST_F(TileMemory, TargetsAreClearedBeforeTheFirstDraw) {
  EXPECT_THAT(logWarmRun(kUnknownRenderer), ContainsRegex("^(C+D+)+$"));
}

TEST_F(TileMemory, AnImmediateModeGpuClearsNothing) { EXPECT_THAT(logWarmRun("NVIDIA"), Not(HasSubstr("C"))); }

}  // namespace
}  // namespace texelrt::gl
