// Adopted contexts beside other contexts, in the compatibility profile and under conditional rendering.
#include <glad/egl.h>

#include "backends/gl/api.h"
#include "gl/support.h"
#include "support/model_builder.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

using test::tensorNear;

constexpr int kFramebufferSide = 4;

class AdoptedContext : public test::OffscreenTest, public ::testing::WithParamInterface<ContextVariant> {
 protected:
  AdoptedContext() : OffscreenTest(kFramebufferSide, kFramebufferSide, GetParam().options) {}

  void TearDown() override {
    makeCurrent(fixtureContext_);
    for (EGLContext context : extraContexts_) load<PFNEGLDESTROYCONTEXTPROC>("eglDestroyContext")(display_, context);
  }

  template <class Function>
  Function load(const char* name) const {
    return reinterpret_cast<Function>(procLoader()(name));
  }

  EGLContext createContext(EGLContext shareContext, EGLint profileMask = EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT) {
    std::vector<EGLint> attributes = {EGL_CONTEXT_MAJOR_VERSION, 3};
    if (!gl_.isEs)
      attributes.insert(attributes.end(), {EGL_CONTEXT_MINOR_VERSION, 3, EGL_CONTEXT_OPENGL_PROFILE_MASK, profileMask});
    attributes.push_back(EGL_NONE);
    return extraContexts_.emplace_back(
        load<PFNEGLCREATECONTEXTPROC>("eglCreateContext")(display_, nullptr, shareContext, attributes.data()));
  }

  void makeCurrent(EGLContext context) const {
    ASSERT_NE(context, EGL_NO_CONTEXT);
    ASSERT_TRUE(load<PFNEGLMAKECURRENTPROC>("eglMakeCurrent")(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
  }

  Session createSession(Backend backend = Backend::Gl) const {
    return Session(model_, Device::adoptCurrentContext(procLoader(), {.backend = backend}));
  }

  void expectCorrectRun(Session& session) const {
    EXPECT_THAT(session.run(inputs_)[0], tensorNear(expected_));
    EXPECT_EQ(gl_.GetError(), GL_NO_ERROR);
  }

  /// Whether a clear reaches the fixture's framebuffer.
  bool isClearExecuted() const {
    const float clearValue = 1 - readPixels().data<float>()[0];
    gl_.ClearColor(clearValue, 0, 0, 1);
    gl_.Clear(GL_COLOR_BUFFER_BIT);
    return readPixels().data<float>()[0] == clearValue;
  }

  Api gl_{procLoader()};
  Model model_ = buildUnaryModel("Softmax", {40, 300});  // Several passes, and transfers of several rows.
  Inputs inputs_ = {{"x", test::randomTensor({40, 300}, 1, -5, 5)}};
  Tensor expected_ = Session(model_, Device(Backend::Cpu)).run(inputs_)[0];

 private:
  EGLDisplay display_ = load<PFNEGLGETCURRENTDISPLAYPROC>("eglGetCurrentDisplay")();
  EGLContext fixtureContext_ = load<PFNEGLGETCURRENTCONTEXTPROC>("eglGetCurrentContext")();
  std::vector<EGLContext> extraContexts_;
};

INSTANTIATE_TEST_SUITE_P(Contexts, AdoptedContext, ::testing::ValuesIn(listContextVariants()), getVariantName);

TEST_P(AdoptedContext, AnotherCurrentContextIsRefusedAndKeepsItsObjects) {
  for (const bool isShared : {true, false}) {
    SCOPED_TRACE(isShared ? "same share group" : "another share group");
    EGLContext adoptedContext = createContext(EGL_NO_CONTEXT);
    EGLContext otherContext = createContext(isShared ? adoptedContext : EGL_NO_CONTEXT);
    makeCurrent(adoptedContext);
    std::optional session = createSession();
    expectCorrectRun(*session);

    // These take the same names as the device's objects.
    makeCurrent(otherContext);
    std::array<GLuint, 16> framebuffers{};
    std::array<GLuint, 16> vertexArrays{};
    gl_.GenFramebuffers(framebuffers.size(), framebuffers.data());
    gl_.GenVertexArrays(vertexArrays.size(), vertexArrays.data());
    for (const GLuint name : framebuffers) gl_.BindFramebuffer(GL_FRAMEBUFFER, name);
    for (const GLuint name : vertexArrays) gl_.BindVertexArray(name);
    GLsync fence = gl_.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    EXPECT_THAT([&] { session->run(inputs_); }, throwsError(ErrorKind::Device, "not current"));

    makeCurrent(adoptedContext);
    expectCorrectRun(*session);

    makeCurrent(otherContext);
    session.reset();
    for (const GLuint name : framebuffers) EXPECT_TRUE(gl_.IsFramebuffer(name)) << name;
    for (const GLuint name : vertexArrays) EXPECT_TRUE(gl_.IsVertexArray(name)) << name;
    EXPECT_TRUE(gl_.IsSync(fence));
    EXPECT_EQ(gl_.queryInteger(GL_VERTEX_ARRAY_BINDING), vertexArrays.back());
    EXPECT_EQ(gl_.GetError(), GL_NO_ERROR);
  }
}

TEST_P(AdoptedContext, AContextAdoptedByAnotherDeviceIsRefused) {
  makeCurrent(createContext(EGL_NO_CONTEXT));
  Session first = createSession();
  makeCurrent(createContext(EGL_NO_CONTEXT));
  Session second = createSession();
  EXPECT_THAT([&] { first.run(inputs_); }, throwsError(ErrorKind::Device, "not current"));
  expectCorrectRun(second);
}

TEST_P(AdoptedContext, ReversedPackRowOrderChangesNoResult) {
  if (gl_.MESA_pack_invert == 0 && gl_.ANGLE_pack_reverse_row_order == 0) GTEST_SKIP() << "no such extension";
  const GLenum name = gl_.MESA_pack_invert != 0 ? GL_PACK_INVERT_MESA : GL_PACK_REVERSE_ROW_ORDER_ANGLE;
  gl_.PixelStorei(name, GL_TRUE);
  Session session = createSession();
  expectCorrectRun(session);
  EXPECT_EQ(gl_.queryInteger(name), GL_TRUE);
}

TEST_P(AdoptedContext, ConditionalRenderingChangesNoResultAndStillAppliesToTheCaller) {
  if (gl_.BeginConditionalRender == nullptr) GTEST_SKIP() << "no conditional rendering";
  GLuint emptyQuery = 0;
  gl_.GenQueries(1, &emptyQuery);
  gl_.BeginQuery(GL_ANY_SAMPLES_PASSED, emptyQuery);
  gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
  std::vector<GLenum> modes = {GL_QUERY_WAIT};
  if (gl_.version >= 45) modes.push_back(GL_QUERY_WAIT_INVERTED);
  for (const Backend backend : {Backend::Gl, Backend::GlCompute}) {
    if (backend == Backend::GlCompute && !gl_.supportsCompute()) continue;
    for (const GLenum mode : modes) {
      gl_.BeginConditionalRender(emptyQuery, mode);
      {
        Session session = createSession(backend);
        expectCorrectRun(session);
      }
      EXPECT_EQ(isClearExecuted(), mode == GL_QUERY_WAIT_INVERTED);
      gl_.EndConditionalRender();
      EXPECT_TRUE(isClearExecuted());
      EXPECT_EQ(gl_.GetError(), GL_NO_ERROR);
    }
  }
}

class CompatibilityProfile : public AdoptedContext {
 protected:
  void SetUp() override { makeCurrent(createContext(EGL_NO_CONTEXT, EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT)); }
};

INSTANTIATE_TEST_SUITE_P(Contexts, CompatibilityProfile, ::testing::Values(listContextVariants()[1]), getVariantName);

TEST_P(CompatibilityProfile, PixelTransferChangesNoResultAndIsRestored) {
  const std::pair<GLenum, GLfloat> parameters[] = {
      {GL_RED_SCALE, 2}, {GL_GREEN_BIAS, 0.25}, {GL_BLUE_SCALE, 0}, {GL_ALPHA_BIAS, -1}, {GL_MAP_COLOR, 1}};
  Session session = createSession();
  for (const auto& [name, value] : parameters) {
    gl_.PixelTransferf(name, value);
    expectCorrectRun(session);
    GLfloat actualValue = -99;
    gl_.GetFloatv(name, &actualValue);
    EXPECT_EQ(actualValue, value) << std::hex << name;
  }
}

TEST_P(CompatibilityProfile, FixedFunctionFragmentStateChangesNoResult) {
  gl_.ClampColor(GL_CLAMP_FRAGMENT_COLOR, GL_TRUE);
  gl_.AlphaFunc(GL_NEVER, 0);
  gl_.PolygonStipple(std::array<GLubyte, 128>{}.data());
  const std::array<GLenum, 4> capabilities = {GL_ALPHA_TEST, GL_POLYGON_STIPPLE, GL_FOG, GL_COLOR_SUM};
  for (const GLenum capability : capabilities) gl_.Enable(capability);
  Session session = createSession();
  expectCorrectRun(session);
  for (const GLenum capability : capabilities) EXPECT_TRUE(gl_.IsEnabled(capability)) << std::hex << capability;
  EXPECT_EQ(gl_.queryInteger(GL_CLAMP_FRAGMENT_COLOR), GL_TRUE);
}

TEST_P(CompatibilityProfile, ModesThatRenderNothingAreRefused) {
  Session session = createSession();
  const auto run = [&] { session.run(inputs_); };
  gl_.NewList(1, GL_COMPILE);
  EXPECT_THAT(run, throwsError(ErrorKind::Device, "glEndList"));
  gl_.EndList();

  std::array<GLuint, 16> selectionBuffer{};
  gl_.SelectBuffer(selectionBuffer.size(), selectionBuffer.data());
  gl_.RenderMode(GL_SELECT);
  EXPECT_THAT(run, throwsError(ErrorKind::Device, "GL_RENDER_MODE"));
  gl_.RenderMode(GL_RENDER);
  expectCorrectRun(session);
}

}  // namespace
}  // namespace texelrt::gl
