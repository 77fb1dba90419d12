// Texture bindings and state preservation in an adopted context.
#include <map>
#include <thread>

#include "backends/gl/api.h"
#include "backends/gl/storage.h"
#include "gl/support.h"
#include "support/model_builder.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

using test::tensorNear;

constexpr int kWidth = 7;
constexpr int kHeight = 5;

/// Two 3×3 convolutions and a Sigmoid; the output has the input's shape.
Model buildBlurModel() {
  test::ModelBuilder b;
  const auto conv = [&](const std::string& x, int64_t to, int64_t from) {
    return b.node("Conv", {x, b.constant(test::randomTensor({to, from, 3, 3}, 1, -0.2F, 0.2F))},
                  {{"pads", test::Ints{1, 1, 1, 1}}});
  };
  b.output(b.node("Sigmoid", {conv(conv(b.input("x", {1, 3, kHeight, kWidth}), 16, 3), 3, 16)}));
  return b.build();
}

class Embedding : public test::OffscreenTest, public ::testing::WithParamInterface<ContextVariant> {
 protected:
  using Snapshot = std::map<std::array<GLuint, 3>, std::array<GLfloat, 4>>;

  Embedding() : OffscreenTest(kWidth, kHeight, GetParam().options) {}

  Texture makeTexture(GLenum format, const Tensor& pixels = {}) const {
    Texture texture{.width = kWidth, .height = kHeight};
    gl_.GenTextures(1, &texture.name);
    gl_.BindTexture(GL_TEXTURE_2D, texture.name);
    gl_.TexImage2D(GL_TEXTURE_2D, 0, static_cast<GLint>(format), kWidth, kHeight, 0, GL_RGBA,
                   format == GL_RGBA16F || format == GL_RGBA32F ? GL_FLOAT : GL_UNSIGNED_BYTE,
                   pixels.size() > 0 ? pixels.bytes().data() : nullptr);
    return texture;
  }

  /// [height, width, 4], in the texture's order of rows.
  Tensor readTexture(const Texture& texture, DataType type) const {
    Tensor pixels(type, {kHeight, kWidth, 4});
    gl_.BindTexture(GL_TEXTURE_2D, texture.name);
    gl_.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 0);
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, generateName(gl_.GenFramebuffers));
    gl_.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
    gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    for (const GLenum name : {GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS}) gl_.PixelStorei(name, 0);
    gl_.PixelStorei(GL_PACK_ALIGNMENT, 1);
    if (gl_.ANGLE_pack_reverse_row_order != 0) gl_.PixelStorei(GL_PACK_REVERSE_ROW_ORDER_ANGLE, GL_FALSE);
    if (gl_.MESA_pack_invert != 0) gl_.PixelStorei(GL_PACK_INVERT_MESA, GL_FALSE);
    gl_.ReadPixels(0, 0, kWidth, kHeight, GL_RGBA, type == DataType::UInt8 ? GL_UNSIGNED_BYTE : GL_FLOAT,
                   pixels.mutableBytes().data());
    return pixels.cast(DataType::Float32);
  }

  /// Converts pixels to the tensor that `texture` describes or, with `toPixels`, a tensor to pixels.
  static Tensor convertLayout(const Tensor& from, const Texture& texture, bool toPixels = false) {
    Tensor to(DataType::Float32, toPixels ? Shape{kHeight, kWidth, 4} : Shape{1, 3, kHeight, kWidth});
    std::ranges::fill(to.mutableData<float>(), 1.0F);
    for (int i = 0; i < 3 * kHeight * kWidth; ++i) {
      const int channel = i / (kHeight * kWidth);
      const int row = i / kWidth % kHeight;
      const int texel = ((texture.flipY ? kHeight - 1 - row : row) * kWidth + i % kWidth) * 4 + texture.order[channel];
      if (toPixels) {
        to.mutableData<float>()[texel] = from.data<float>()[i] / texture.scale[channel] + texture.mean[channel];
      } else {
        to.mutableData<float>()[i] = (from.data<float>()[texel] - texture.mean[channel]) * texture.scale[channel];
      }
    }
    return to;
  }

  static Tensor scaleTensor(Tensor tensor, float factor) {
    tensor = tensor.cast(DataType::Float32).clone();
    for (float& value : tensor.mutableData<float>()) value *= factor;
    return tensor;
  }

  Tensor computeReference(const Tensor& x) const {
    return Session(model_, Device(Backend::Cpu)).run({{"x", x}}).front();
  }

  static GLuint generateName(PFNGLGENBUFFERSPROC generate) {
    GLuint name = 0;
    generate(1, &name);
    return name;
  }

  GLuint makeBuffer(GLenum target) const {
    const GLuint buffer = generateName(gl_.GenBuffers);
    gl_.BindBuffer(target, buffer);
    gl_.BufferData(target, 1024, nullptr, GL_STATIC_DRAW);
    return buffer;
  }

  void setNonDefaultTextureState(const std::vector<Texture>& textures) const {
    for (const Texture& texture : textures) {
      gl_.BindTexture(GL_TEXTURE_2D, texture.name);
      gl_.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 1);
      gl_.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
      gl_.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_R, GL_ONE);
      gl_.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_B, GL_GREEN);
    }
    const GLuint sampler = generateName(gl_.GenSamplers);
    gl_.SamplerParameteri(sampler, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    for (int unit = 0; unit < 6; ++unit) {
      gl_.ActiveTexture(GL_TEXTURE0 + unit);
      gl_.BindSampler(unit, sampler);
      gl_.BindTexture(GL_TEXTURE_2D, textures[unit % textures.size()].name);
      gl_.BindTexture(GL_TEXTURE_2D_ARRAY, generateName(gl_.GenTextures));
    }
  }

  void startTransformFeedback() const {
    const GLuint program = gl_.CreateProgram();
    for (const GLenum stage : {GL_VERTEX_SHADER, GL_FRAGMENT_SHADER}) {
      const char* source[] = {gl_.isEs ? "#version 300 es\n" : "#version 330 core\n",
                              stage == GL_VERTEX_SHADER ? "void main() { gl_Position = vec4(0); }" : "void main() {}"};
      const GLuint shader = gl_.CreateShader(stage);
      gl_.ShaderSource(shader, 2, source, nullptr);
      gl_.CompileShader(shader);
      gl_.AttachShader(program, shader);
    }
    const char* captured = "gl_Position";
    gl_.TransformFeedbackVaryings(program, 1, &captured, GL_INTERLEAVED_ATTRIBS);
    gl_.LinkProgram(program);
    gl_.UseProgram(program);
    gl_.BindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, makeBuffer(GL_TRANSFORM_FEEDBACK_BUFFER));
    gl_.BeginTransformFeedback(GL_POINTS);
  }

  /// Each item applies only where the driver has the feature.
  void setNonDefaultExtensionState() const {
    const std::pair<bool, GLenum> capabilities[] = {
        {gl_.supportsLogicOp, GL_COLOR_LOGIC_OP},
        {gl_.supportsClipDistances, GL_CLIP_DISTANCE1},
        {gl_.SampleMaski != nullptr, GL_SAMPLE_MASK},
        {gl_.INTEL_blackhole_render != 0, GL_BLACKHOLE_RENDER_INTEL},
        {gl_.NV_conservative_raster != 0, GL_CONSERVATIVE_RASTERIZATION_NV},
        {gl_.NV_fragment_coverage_to_color != 0, GL_FRAGMENT_COVERAGE_TO_COLOR_NV},
        {gl_.NV_scissor_exclusive != 0, GL_SCISSOR_TEST_EXCLUSIVE_NV},
        {gl_.NV_shading_rate_image != 0, GL_SHADING_RATE_IMAGE_NV}};
    for (const auto& [isSupported, capability] : capabilities) {
      if (isSupported) gl_.Enable(capability);
    }
    if (gl_.supportsLogicOp)
      reinterpret_cast<PFNGLLOGICOPPROC>(procLoader()(gl_.isEs ? "glLogicOpANGLE" : "glLogicOp"))(GL_CLEAR);
    if (gl_.SampleMaski != nullptr) gl_.SampleMaski(0, 0);
    if (gl_.PolygonMode != nullptr) gl_.PolygonMode(GL_FRONT_AND_BACK, GL_LINE);
    if (gl_.ClipControl != nullptr) gl_.ClipControl(GL_UPPER_LEFT, GL_ZERO_TO_ONE);
    if (gl_.ANGLE_pack_reverse_row_order != 0) gl_.PixelStorei(GL_PACK_REVERSE_ROW_ORDER_ANGLE, GL_TRUE);
    if (gl_.MESA_pack_invert != 0) gl_.PixelStorei(GL_PACK_INVERT_MESA, GL_TRUE);
    if (gl_.QCOM_shading_rate != 0) gl_.ShadingRateQCOM(GL_SHADING_RATE_2X2_PIXELS_QCOM);
    if (gl_.EXT_fragment_shading_rate != 0) gl_.ShadingRateEXT(GL_SHADING_RATE_2X2_PIXELS_EXT);
    if (gl_.NV_scissor_exclusive != 0) gl_.ScissorExclusiveNV(0, 0, 2, 2);
    if (gl_.NV_shading_rate_image != 0) {
      constexpr GLenum kRate = GL_SHADING_RATE_1_INVOCATION_PER_2X2_PIXELS_NV;
      gl_.ShadingRateImagePaletteNV(0, 0, 1, &kRate);
    }
    if (gl_.NV_viewport_swizzle != 0) {
      constexpr GLenum kX = GL_VIEWPORT_SWIZZLE_POSITIVE_X_NV;
      gl_.ViewportSwizzleNV(0, kX, kX, kX, GL_VIEWPORT_SWIZZLE_POSITIVE_W_NV);
    }
    if (gl_.EXT_window_rectangles != 0) gl_.WindowRectanglesEXT(GL_INCLUSIVE_EXT, 1, std::array{1, 1, 1, 1}.data());
  }

  void setNonDefaultState() const {
    for (const GLenum capability : {GL_BLEND, GL_CULL_FACE, GL_DEPTH_TEST, GL_STENCIL_TEST, GL_SCISSOR_TEST, GL_DITHER,
                                    GL_RASTERIZER_DISCARD, GL_SAMPLE_COVERAGE, GL_SAMPLE_ALPHA_TO_COVERAGE}) {
      gl_.Enable(capability);
    }
    gl_.BlendFunc(GL_ZERO, GL_ONE);
    gl_.CullFace(GL_FRONT_AND_BACK);
    gl_.Hint(GL_FRAGMENT_SHADER_DERIVATIVE_HINT, GL_FASTEST);
    gl_.DepthFunc(GL_NEVER);
    gl_.StencilFunc(GL_NEVER, 0, 0);
    gl_.SampleCoverage(0, GL_FALSE);
    gl_.Scissor(1, 1, 1, 1);
    gl_.Viewport(3, 2, 1, 1);
    gl_.ColorMask(GL_FALSE, GL_TRUE, GL_FALSE, GL_TRUE);
    if (gl_.ColorMaski != nullptr) {
      gl_.ColorMaski(1, GL_TRUE, GL_FALSE, GL_FALSE, GL_FALSE);
      gl_.Disablei(GL_BLEND, 2);
    }
    for (const GLenum name : {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS,
                              GL_UNPACK_ALIGNMENT, GL_UNPACK_ROW_LENGTH, GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_ROWS,
                              GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES}) {
      gl_.PixelStorei(name, 8);
    }
    gl_.BindVertexArray(generateName(gl_.GenVertexArrays));
    gl_.EnableVertexAttribArray(0);
    gl_.BindBufferRange(GL_UNIFORM_BUFFER, 0, makeBuffer(GL_UNIFORM_BUFFER), 256, 32);
    for (const GLenum target : {GL_PIXEL_PACK_BUFFER, GL_PIXEL_UNPACK_BUFFER, GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                                GL_ARRAY_BUFFER, GL_UNIFORM_BUFFER}) {
      makeBuffer(target);
    }
    if (gl_.supportsCompute())
      gl_.BindBufferRange(GL_SHADER_STORAGE_BUFFER, 1, makeBuffer(GL_SHADER_STORAGE_BUFFER), 256, 32);
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, generateName(gl_.GenFramebuffers));
    startTransformFeedback();
    setNonDefaultExtensionState();
    if (gl_.isEs) return;
    for (const GLenum capability : {GL_FRAMEBUFFER_SRGB, GL_PRIMITIVE_RESTART, GL_SAMPLE_ALPHA_TO_ONE})
      gl_.Enable(capability);
    gl_.ClampColor(GL_CLAMP_READ_COLOR, GL_TRUE);
    gl_.PixelStorei(GL_UNPACK_SWAP_BYTES, GL_TRUE);
    if (gl_.ViewportIndexedf != nullptr) gl_.ViewportIndexedf(3, 0.5, 1, 2, 3);
  }

  /// Queries every possible enum, so that the test does not depend on a list of the state that the device changes.
  Snapshot captureState() const {
    constexpr GLenum kLastName = 0x9500;  // Mesa 22 crashes when asked for the UUIDs beyond it.
    Snapshot state;
    std::vector<GLfloat> values(1024);
    std::vector<GLint> integers(1024);
    const auto record = [&](std::array<GLuint, 3> key, auto& actual) {
      if (gl_.GetError() == GL_NO_ERROR) std::copy_n(actual.begin(), 4, state[key].begin());
      std::fill_n(actual.begin(), 4, 0);
    };
    const GLint active = gl_.queryInteger(GL_ACTIVE_TEXTURE);
    for (GLenum name = 0; name < kLastName; ++name) {
      if (name == GL_TIMESTAMP || name == GL_GPU_DISJOINT_EXT || isFreeMemoryQuery(name)) continue;
      gl_.GetFloatv(name, values.data());
      record({0, name, 0}, values);
      for (GLuint index = 0; index < 4; ++index) {
        gl_.GetIntegeri_v(name, index, integers.data());
        record({1, name, index}, integers);
        if (!state.contains({1, name, 0})) break;
      }
    }
    for (GLuint unit = 0; unit < 8; ++unit) {
      gl_.ActiveTexture(GL_TEXTURE0 + unit);
      for (const GLenum name : {GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_2D_ARRAY, GL_SAMPLER_BINDING}) {
        gl_.GetIntegerv(name, integers.data());
        record({2, name, unit}, integers);
      }
      for (const GLenum name : {GL_TEXTURE_BASE_LEVEL, GL_TEXTURE_MAX_LEVEL, GL_TEXTURE_MIN_FILTER,
                                GL_TEXTURE_MAG_FILTER, GL_TEXTURE_WRAP_S, GL_TEXTURE_SWIZZLE_R, GL_TEXTURE_SWIZZLE_B}) {
        gl_.GetTexParameteriv(GL_TEXTURE_2D, name, integers.data());
        record({3, name, unit}, integers);
      }
    }
    gl_.ActiveTexture(active);
    return state;
  }

  /// GL_ATI_meminfo and GL_NVX_gpu_memory_info report values that vary between calls.
  static bool isFreeMemoryQuery(GLenum name) {
    return (name >= 0x87FB && name <= 0x87FD) || (name >= 0x9047 && name <= 0x904B);
  }

  Api gl_{procLoader()};
  Model model_ = buildBlurModel();
  std::string output_ = model_.outputs()[0].name;
  Tensor bytes_ = test::randomTensor({kHeight, kWidth, 4}, 1, 0, 256).cast(DataType::UInt8);
  Tensor pixels_ = scaleTensor(bytes_, 1.0F / 255);
};

INSTANTIATE_TEST_SUITE_P(Contexts, Embedding, ::testing::ValuesIn(listContextVariants()), getVariantName);
INSTANTIATE_TEST_SUITE_P(Limits, Embedding,
                         ::testing::Values(ContextVariant{"Minimum", {.limits = Limits::Es3Minimum}}), getVariantName);

TEST_P(Embedding, NonDefaultStateChangesNoResultAndIsRestored) {
  const Texture input = makeTexture(GL_RGBA8, bytes_);
  const Texture output = makeTexture(GL_RGBA8);
  const Tensor x = convertLayout(pixels_, input);
  const Tensor expected = computeReference(x);
  setNonDefaultTextureState({input, output});
  setNonDefaultState();
  ASSERT_EQ(gl_.GetError(), GL_NO_ERROR);
  const Snapshot before = captureState();
  ASSERT_GT(before.size(), 200);

  for (const Backend backend : {Backend::Gl, Backend::GlCompute}) {
    if (backend == Backend::GlCompute && !gl_.supportsCompute()) continue;
    DeviceOptions options = GetParam().options;
    options.backend = backend;
    Session session(model_, Device::adoptCurrentContext(procLoader(), options));
    if (backend == Backend::Gl) session.run({{"x", input}}, {.toTextures = {{output_, output}}});
    EXPECT_THAT(session.run({{"x", x}}).front(), tensorNear(expected));
    EXPECT_THROW(session.run({{"x", Texture{.name = 999, .width = kWidth, .height = kHeight}}}), Error);
  }

  EXPECT_EQ(gl_.GetError(), GL_NO_ERROR);
  const Snapshot after = captureState();
  for (const auto& [key, value] : before) EXPECT_EQ(after.at(key), value) << std::hex << key[1] << ' ' << key[2];
  EXPECT_THAT(readTexture(output, DataType::UInt8),
              tensorNear(scaleTensor(convertLayout(expected, output, true), 255), {.rtol = 0, .atol = 0.6}));
}

TEST_P(Embedding, FloatTexturesTakeScaleMeanOrderAndFlip) {
  Texture input = makeTexture(GL_RGBA32F, pixels_);
  input.order = {2, 0, 1, 3};
  input.mean = {0.1, 0.2, 0.3, 0};
  input.scale = {2, -3, 4, 1};
  input.flipY = true;
  Texture output = input;
  output.name = makeTexture(GL_RGBA32F).name;
  output.order = {1, 2, 0, 3};
  output.flipY = false;

  Session session(model_, device());
  session.run({{"x", input}}, {.toTextures = {{output_, output}}});
  EXPECT_THAT(readTexture(output, DataType::Float32),
              tensorNear(convertLayout(computeReference(convertLayout(pixels_, input)), output, true)));
  EXPECT_EQ(device().counters().downloadedBytes, 0);
}

TEST_P(Embedding, TexturesMayChangeBetweenRunsWithNothingCompiledOrAllocated) {
  Session session(model_, device());
  const auto runOnNewTextures = [&](float brightness) {
    const Tensor pixels = scaleTensor(pixels_, brightness);
    const Texture input = makeTexture(GL_RGBA32F, pixels);
    const Texture output = makeTexture(GL_RGBA16F);
    session.run({{"x", input}}, {.toTextures = {{output_, output}}});
    EXPECT_THAT(
        readTexture(output, DataType::Float32),
        tensorNear(convertLayout(computeReference(convertLayout(pixels, input)), output, true), {.atol = 1e-3}));
    gl_.DeleteTextures(1, &input.name);
    gl_.DeleteTextures(1, &output.name);
  };
  runOnNewTextures(1);
  const DeviceCounters first = device().counters();
  runOnNewTextures(-2);
  makeTexture(GL_RGBA8);  // Occupies a freed name, so that the next run gets different names.
  runOnNewTextures(3);
  EXPECT_EQ(device().counters().programsCompiled, first.programsCompiled);
  EXPECT_EQ(device().counters().allocations, first.allocations);
}

TEST_P(Embedding, InvalidTexturesAreRefused) {
  Session session(model_, device());
  const auto expectRefused = [&](const Texture& texture, const std::string& substring) {
    EXPECT_THAT(([&] { session.run({{"x", texture}}); }), throwsError(ErrorKind::Invalid, substring));
  };
  expectRefused({.name = 999, .width = kWidth, .height = kHeight}, "not the name of a texture");
  const Texture volume{.name = generateName(gl_.GenTextures), .width = kWidth, .height = kHeight};
  gl_.BindTexture(GL_TEXTURE_3D, volume.name);
  expectRefused(volume, "GL_TEXTURE_2D");

  const Texture validTexture = makeTexture(GL_RGBA8, bytes_);
  EXPECT_THAT(([&] { Session(model_, Device()).run({{"x", validTexture}}); }),
              throwsError(ErrorKind::Invalid, "adoptCurrentContext"));
  EXPECT_THAT(session.run({{"x", validTexture}}).front(),
              tensorNear(computeReference(convertLayout(pixels_, validTexture))));
}

TEST_P(Embedding, AThreadWithoutTheContextGetsAnError) {
  Session session(model_, device());
  const Inputs inputs = {{"x", convertLayout(pixels_, {})}};
  const Tensor first = session.run(inputs).front();
  std::thread([&] { EXPECT_THAT([&] { session.run(inputs); }, throwsError(ErrorKind::Device, "not current")); }).join();
  EXPECT_THAT(session.run(inputs).front(), tensorNear(first));
}

TEST_P(Embedding, ADeviceWithItsOwnContextLeavesTheCallersCurrent) {
  gl_.ClearColor(1, 0, 0, 1);
  const Tensor x = convertLayout(pixels_, {});
  EXPECT_THAT(Session(model_, Device()).run({{"x", x}}).front(), tensorNear(computeReference(x)));
  gl_.Clear(GL_COLOR_BUFFER_BIT);
  EXPECT_EQ(readPixels().data<float>()[0], 1);
}

// Only GPU devices use StagingBuffers, so no other test covers it on a software renderer.
TEST_P(Embedding, StagedTransfersAreExactWhenTheRingBufferWraps) {
  const texture::StorageSpec spec{.format = texture::TexelFormat::Bits32, .width = 500, .height = 410, .layers = 3};
  const device::Region region{.width = spec.width, .layerRows = 400, .atlasOffset = {0, 6}};
  const Tensor values = test::randomTensor({region.width * region.layerRows * spec.layers * 4 - 5});
  for (const bool persistent : {true, false}) {
    if (!persistent) gl_.BufferStorage = nullptr;
    StagingBuffers staging(gl_, 1);
    TextureArray texture(gl_, spec, &staging);
    texture.upload(region, values.bytes());
    Tensor actual(DataType::Float32, values.shape());
    texture.download(region, actual.mutableBytes());
    EXPECT_THAT(actual, tensorNear(values, {.rtol = 0, .atol = 0}));
    EXPECT_EQ(gl_.GetError(), GL_NO_ERROR);
  }
}

class LostContext : public test::OffscreenTest {
 protected:
  /// Simulates a GPU reset, which a test cannot trigger.
  static GLADapiproc loadWithSimulatedReset(const char* name) {
    if (!std::string_view(name).starts_with("glGetGraphicsResetStatus")) return realLoader(name);
    return reinterpret_cast<GLADapiproc>(+[]() -> GLenum { return wasReset ? GL_UNKNOWN_CONTEXT_RESET : GL_NO_ERROR; });
  }

  static inline Device::ProcLoader realLoader = nullptr;
  static inline bool wasReset = false;
};

TEST_F(LostContext, IsAnErrorAndAnotherDeviceWorks) {
  realLoader = procLoader();
  wasReset = false;
  const Inputs inputs = {{"x", test::randomTensor({1, 3, kHeight, kWidth})}};
  Session session(buildBlurModel(), Device::adoptCurrentContext(loadWithSimulatedReset));
  const Tensor before = session.run(inputs).front();
  wasReset = true;
  EXPECT_THAT([&] { session.run(inputs); }, throwsError(ErrorKind::Device, "lost"));
  EXPECT_THAT(Session(buildBlurModel(), Device()).run(inputs).front(), tensorNear(before));
}

}  // namespace
}  // namespace texelrt::gl
