// Textures as cameras and renderers have them: resizing, color formats, masks and integer tensors.
#include <cmath>

#include "backends/gl/api.h"
#include "gl/support.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

using test::tensorNear;

class Frames : public test::OffscreenTest, public ::testing::WithParamInterface<ContextVariant> {
 protected:
  static constexpr Tolerance kTolerance{.rtol = 0, .atol = 1e-4};

  Frames() : OffscreenTest(4, 4, GetParam().options) { gl_.PixelStorei(GL_UNPACK_ALIGNMENT, 1); }

  /// UInt8 [height, width, channels] of noise, which shows any error in a coordinate.
  static Tensor makeRandomPixels(int64_t width, int64_t height, int64_t channels, uint32_t seed = 1) {
    return test::randomTensor({height, width, channels}, seed, 0, 255.9F).cast(DataType::UInt8);
  }

  static Tensor convertToImage(const Tensor& pixels) { return tensorToPicture(pixels); }

  Texture createTexture(GLenum internalFormat, int64_t width, int64_t height) const {
    Texture texture{.width = static_cast<int>(width), .height = static_cast<int>(height)};
    gl_.GenTextures(1, &texture.name);
    gl_.BindTexture(GL_TEXTURE_2D, texture.name);
    gl_.TexStorage2D(GL_TEXTURE_2D, 1, internalFormat, texture.width, texture.height);
    return texture;
  }

  Texture uploadPixels(GLenum internalFormat, const Tensor& pixels) const {
    constexpr GLenum kFormats[] = {GL_RED, GL_RG, GL_RGB, GL_RGBA};
    const Texture texture = createTexture(internalFormat, pixels.shape()[1], pixels.shape()[0]);
    gl_.TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, texture.width, texture.height, kFormats[pixels.shape()[2] - 1],
                      GL_UNSIGNED_BYTE, pixels.bytes().data());
    return texture;
  }

  /// The red components, as [height, width] of `type`.
  Tensor readRed(const Texture& texture, DataType type = DataType::UInt8) const {
    Tensor pixels(type, {texture.height, texture.width, 4});
    GLuint framebuffer = 0;
    gl_.GenFramebuffers(1, &framebuffer);
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    gl_.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
    gl_.ReadPixels(0, 0, texture.width, texture.height, GL_RGBA, type == DataType::UInt8 ? GL_UNSIGNED_BYTE : GL_FLOAT,
                   pixels.mutableBytes().data());
    const Tensor values = pixels.cast(DataType::Float32);
    return generateTensor({texture.height, texture.width}, [&](int64_t i) { return values.data<float>()[4 * i]; });
  }

  static Tensor generateTensor(const Shape& shape, const std::function<double(int64_t)>& computeElement) {
    Tensor tensor(DataType::Float32, shape);
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.mutableData<float>()[i] = static_cast<float>(computeElement(i));
    return tensor;
  }

  static Model buildIdentityModel(const Shape& shape, DataType type = DataType::Float32) {
    test::ModelBuilder b;
    b.output(b.node("Identity", {b.input("x", shape, type)}));
    return b.build();
  }

  Tensor runModel(const Model& model, const Input& input) { return Session(model, device()).run({{"x", input}})[0]; }

  void writeTensor(const Tensor& tensor, const Texture& target) {
    const Model model = buildIdentityModel(tensor.shape(), tensor.type());
    Session(model, device()).run({{"x", tensor}}, {.toTextures = {{model.outputs()[0].name, target}}});
  }

  /// Expects `texture` to give the tensor that `image` does as a file.
  void expectSameAsImage(const Texture& texture, const Tensor& image, const Shape& shape,
                         const Preprocessing& preprocessing = {}) {
    const Model model = buildIdentityModel(shape);
    EXPECT_THAT(runModel(model, texture),
                tensorNear(pictureToTensor(image, model.inputs()[0], preprocessing), kTolerance));
  }

  /// By the rounded coefficients that the standards publish.
  static Tensor convertNv12ToImage(const Tensor& luma, const Tensor& chroma, ColorMatrix matrix, bool isFullRange) {
    constexpr double kCoefficients[][4] = {{1.402, -0.344136, -0.714136, 1.772},
                                           {1.5748, -0.187324, -0.468124, 1.8556},
                                           {1.4746, -0.16455, -0.57135, 1.8814}};
    const double* weights = kCoefficients[static_cast<int>(matrix)];
    const int64_t width = luma.shape()[1];
    return generateTensor({luma.shape()[0], width, 3}, [&](int64_t i) {
      const int64_t pixel = i / 3, chromaIndex = 2 * (pixel / width / 2 * chroma.shape()[1] + pixel % width / 2);
      const double y = isFullRange ? luma.data<uint8_t>()[pixel] / 255.0 : (luma.data<uint8_t>()[pixel] - 16) / 219.0;
      const double cb = (chroma.data<uint8_t>()[chromaIndex] - 128) / (isFullRange ? 255.0 : 224.0);
      const double cr = (chroma.data<uint8_t>()[chromaIndex + 1] - 128) / (isFullRange ? 255.0 : 224.0);
      const double rgb[] = {y + weights[0] * cr, y + weights[1] * cb + weights[2] * cr, y + weights[3] * cb};
      return std::clamp(rgb[i % 3], 0.0, 1.0);
    });
  }

  Api gl_{procLoader()};
};

TEST_P(Frames, FullHdSrgbAndNv12FramesFeedAClassifier) {
  test::ModelBuilder b;
  const std::string x = b.input("x", {1, 3, 224, 224});
  const std::string features =
      b.node("Conv", {x, b.constant(test::randomTensor({8, 3, 3, 3}))}, {{"strides", test::Ints{2, 2}}});
  b.output(b.node("Flatten", {b.node("GlobalMaxPool", {features})}));
  b.output(features);
  const Model model = b.build();
  Session session(model, device());
  const auto expectSameResults = [&](Texture frame, const Tensor& image) {
    frame.shorterSide = 256;
    frame.mean = {0.485, 0.456, 0.406};
    frame.scale = {1 / 0.229, 1 / 0.224, 1 / 0.225};
    const Tensor input =
        pictureToTensor(image, model.inputs()[0],
                        {.shorterSide = 256, .mean = {0.485, 0.456, 0.406}, .deviation = {0.229, 0.224, 0.225}});
    const std::vector<Tensor> expected = Session(model, Device(Backend::Cpu)).run({{"x", input}});
    EXPECT_THAT(session.run({{"x", frame}}),
                ::testing::ElementsAre(tensorNear(expected[0], kTolerance), tensorNear(expected[1], kTolerance)));
  };
  const Tensor pixels = makeRandomPixels(1920, 1080, 4);
  expectSameResults(uploadPixels(GL_SRGB8_ALPHA8, pixels), convertToImage(pixels));

  const Tensor luma = makeRandomPixels(1920, 1080, 1), chroma = makeRandomPixels(960, 540, 2, 2);
  Texture frame = uploadPixels(GL_R8, luma);
  frame.chromaName = uploadPixels(GL_RG8, chroma).name;
  expectSameResults(frame, convertNv12ToImage(luma, chroma, ColorMatrix::Bt709, false));
}

TEST_P(Frames, EachFitMatchesImageFiles) {
  for (const auto& [width, height] : {std::pair(53, 31), std::pair(9, 14)}) {
    const Tensor pixels = makeRandomPixels(width, height, 3);
    Texture texture = uploadPixels(GL_RGB8, pixels);
    for (const ImageFit fit : {ImageFit::Stretch, ImageFit::Crop, ImageFit::Letterbox}) {
      texture.fit = fit;
      expectSameAsImage(texture, convertToImage(pixels), {1, 3, 20, 18}, {.fit = fit});
    }
  }
}

TEST_P(Frames, OtherProfilesAndHalfPrecisionGiveTheSameTensor) {
  const Tensor pixels = makeRandomPixels(160, 90, 4);
  Texture texture = uploadPixels(GL_SRGB8_ALPHA8, pixels);
  texture.fit = ImageFit::Letterbox;
  for (const SessionOptions& options : {SessionOptions{.like = "desktop"}, {.like = "pi4"}, {.fp16 = true}}) {
    const Model model = buildIdentityModel({1, 3, 16, 16}, options.fp16 ? DataType::Float16 : DataType::Float32);
    EXPECT_THAT(Session(model, device(), options).run({{"x", texture}})[0],
                tensorNear(pictureToTensor(convertToImage(pixels), model.inputs()[0], {.fit = texture.fit})));
  }
}

TEST_P(Frames, TheLayoutFollowsTheModel) {
  const Tensor pixels = makeRandomPixels(21, 13, 4);
  Texture texture = uploadPixels(GL_RGBA8, pixels);
  for (const Shape& shape : {Shape{1, 8, 6, 3}, {1, -1, -1, 3}, {-1, 4, 8, 6}, {3, 8, 6}, {8, 6}})
    expectSameAsImage(texture, convertToImage(pixels), shape);
  texture.tensorWidth = 10;
  expectSameAsImage(texture, convertToImage(pixels), {1, 3, -1, -1}, {.width = 10});
}

TEST_P(Frames, OneAndTwoComponentFormats) {
  const Tensor grey = makeRandomPixels(7, 5, 1), pairs = makeRandomPixels(7, 5, 2);
  for (const int64_t channels : {1, 3})
    expectSameAsImage(uploadPixels(GL_R8, grey), convertToImage(grey), {1, channels, 4, 9});
  Texture texture = uploadPixels(GL_RG8, pairs);
  texture.channelsLast = true;
  EXPECT_THAT(runModel(buildIdentityModel({1, 5, 7, 2}, DataType::Int64), texture),
              tensorNear(pairs.reshaped({1, 5, 7, 2}).cast(DataType::Int64)));
  EXPECT_THAT(runModel(buildIdentityModel({1, 5, 7, 2}, DataType::UInt8), texture),
              tensorNear(pairs.reshaped({1, 5, 7, 2})));
}

TEST_P(Frames, Nv12FollowsItsMatrixAndRange) {
  const Tensor luma = makeRandomPixels(9, 7, 1), chroma = makeRandomPixels(5, 4, 2, 2);
  Texture frame = uploadPixels(GL_R8, luma);
  frame.chromaName = uploadPixels(GL_RG8, chroma).name;
  for (const ColorMatrix matrix : {ColorMatrix::Bt601, ColorMatrix::Bt709, ColorMatrix::Bt2020}) {
    frame.colorMatrix = matrix;
    frame.fullRange = matrix == ColorMatrix::Bt601;
    expectSameAsImage(frame, convertNv12ToImage(luma, chroma, matrix, frame.fullRange), {1, 3, 7, 9});
  }
}

TEST_P(Frames, SrgbTexturesKeepEveryStoredLevel) {
  const Tensor levels = generateTensor({16, 16}, [](int64_t i) { return static_cast<double>(i); });
  const Tensor pixels =
      generateTensor({16, 16, 3}, [](int64_t i) { return static_cast<double>(i % 256); }).cast(DataType::UInt8);
  EXPECT_THAT(runModel(buildIdentityModel({16, 16, 3}, DataType::UInt8), uploadPixels(GL_SRGB8, pixels)),
              tensorNear(pixels));
  const Texture target = createTexture(GL_SRGB8_ALPHA8, 16, 16);
  writeTensor(levels.cast(DataType::UInt8), target);
  // OpenGL lets a framebuffer's encoding be off by one level.
  EXPECT_THAT(readRed(target), tensorNear(levels, {.rtol = 0, .atol = 1}));
}

TEST_P(Frames, APlanIsNotReusedForAnotherFormat) {
  const Tensor pixels = makeRandomPixels(6, 5, 4);
  Session session(buildIdentityModel({5, 6, 4}, DataType::UInt8), device());
  for (const GLenum format : {GL_RGBA8, GL_SRGB8_ALPHA8, GL_RGBA8})
    EXPECT_THAT(session.run({{"x", uploadPixels(format, pixels)}})[0], tensorNear(pixels));
}

TEST_P(Frames, ARegionIsFlippedWithinItselfAndPaddingIsNormalized) {
  const Tensor pixels = makeRandomPixels(8, 7, 1);
  Texture texture = uploadPixels(GL_R8, pixels);
  texture.region = {2, 1, 5, 3};
  texture.flipY = true;
  texture.fit = ImageFit::Letterbox;
  texture.padding = {114 / 255.0, 0, 0, 1};
  texture.mean.fill(128 / 255.0);
  const Tensor expected = generateTensor({5, 5}, [&](int64_t i) {
    return (i < 5 || i >= 20 ? 114 : pixels.data<uint8_t>()[(4 - i / 5) * 8 + 2 + i % 5]) - 128;
  });
  EXPECT_THAT(runModel(buildIdentityModel({5, 5}, DataType::Int8), texture), tensorNear(expected.cast(DataType::Int8)));
}

TEST_P(Frames, PlainBilinearSamplingIsOnePass) {
  const Tensor pixels = makeRandomPixels(24, 20, 1);
  Texture texture = uploadPixels(GL_R8, pixels);
  texture.filter = ResizeFilter::Linear;
  texture.antialias = false;
  const RunReport report = Session(buildUnaryModel("Neg", {1, 1, 5, 6}), device()).profile({{"x", texture}});
  // At a quarter of the size, each sample lies between the central four of 16 pixels.
  const Tensor expected = generateTensor({1, 1, 5, 6}, [&](int64_t i) {
    const uint8_t* first = &pixels.data<uint8_t>()[(i / 6 * 4 + 1) * 24 + i % 6 * 4 + 1];
    return (first[0] + first[1] + first[24] + first[25]) / (-4 * 255.0);
  });
  EXPECT_THAT(report.outputs[0], tensorNear(expected));
  EXPECT_EQ(report.passes.size(), 1);
}

TEST_P(Frames, AMaskIsScaledToItsTargetWithNoReadback) {
  const Texture target = createTexture(GL_R8, 1920, 1080);
  writeTensor(generateTensor({1, 135, 240}, [](int64_t i) { return static_cast<double>(i % 240) / 239; }), target);
  const Tensor expected = generateTensor({1080, 1920}, [](int64_t i) {
    return 255 * std::clamp((static_cast<double>(i % 1920) + 0.5) / 8 - 0.5, 0.0, 239.0) / 239;
  });
  EXPECT_THAT(readRed(target), tensorNear(expected, {.rtol = 0, .atol = 0.6}));
  EXPECT_EQ(device().counters().downloadedBytes, 0);
}

TEST_P(Frames, AClassMapKeepsItsIndices) {
  const Tensor scores = test::randomTensor({1, 21, 6, 8});
  test::ModelBuilder b;
  const std::string name =
      b.output(b.node("ArgMax", {b.input("x", scores.shape())}, {{"axis", int64_t{1}}, {"keepdims", int64_t{0}}}));
  Session session(b.build(), device());
  const Texture byteTarget = createTexture(GL_R8, 24, 12), floatTarget = createTexture(GL_RGBA32F, 24, 12);
  for (const Texture& target : {byteTarget, floatTarget})
    session.run({{"x", scores}}, {.toTextures = {{name, target}}});
  EXPECT_EQ(device().counters().downloadedBytes, 0);
  const Tensor classes = session.run({{"x", scores}})[0].cast(DataType::Float32);
  const Tensor expected =
      generateTensor({12, 24}, [&](int64_t i) { return classes.data<float>()[i / 48 * 8 + i % 24 / 3]; });
  EXPECT_THAT(readRed(byteTarget), tensorNear(expected));
  EXPECT_THAT(readRed(floatTarget, DataType::Float32), tensorNear(expected));
}

TEST_P(Frames, AnOutputUndoesTheFitOfItsInput) {
  // Blocks of 2×2 pixels survive the round trip through half the size.
  const Tensor values =
      generateTensor({12, 24}, [](int64_t i) { return static_cast<int>(i / 48 * 12 + i % 24 / 2 + 1); });
  Texture source = uploadPixels(GL_R8, values.cast(DataType::UInt8).reshaped({12, 24, 1}));
  source.filter = ResizeFilter::Nearest;
  source.flipY = true;
  const auto roundTrip = [&](const Shape& shape) {
    Texture target = source;
    target.name = createTexture(GL_R8, 24, 12).name;
    const Model model = buildIdentityModel(shape);
    Session(model, device()).run({{"x", source}}, {.toTextures = {{model.outputs()[0].name, target}}});
    return readRed(target);
  };
  const auto keepRectangle = [&](const Rectangle& kept) {
    return generateTensor({12, 24}, [&](int64_t i) {
      const int64_t x = i % 24 - kept.x, y = i / 24 - kept.y;
      return x >= 0 && x < kept.width && y >= 0 && y < kept.height ? values.data<float>()[i] : 0;
    });
  };
  source.fit = ImageFit::Letterbox;
  EXPECT_THAT(roundTrip({12, 12}), tensorNear(values));
  source.fit = ImageFit::Crop;
  EXPECT_THAT(roundTrip({6, 6}), tensorNear(keepRectangle({6, 0, 12, 12})));
  source.region = {4, 2, 12, 4};
  EXPECT_THAT(roundTrip({2, 6}), tensorNear(keepRectangle(source.region)));
}

TEST_P(Frames, InvalidFramesAreRefused) {
  const Model model = buildIdentityModel({1, 3, 8, 8});
  const auto expectRefused = [&](const Texture& texture, const std::string& substring) {
    EXPECT_THAT([&] { runModel(model, texture); }, throwsError(ErrorKind::Invalid, substring));
  };
  expectRefused(createTexture(GL_R8UI, 8, 8), "integer format");
  Texture texture = createTexture(GL_R8, 8, 8);
  texture.region = {4, 0, 5, 8};
  expectRefused(texture, "region of 5x8 at (4, 0)");
  texture.region = {};
  texture.shorterSide = 4;
  expectRefused(texture, "too small");
  texture.shorterSide = 0;
  texture.chromaName = createTexture(GL_R8, 4, 4).name;
  expectRefused(texture, "must be RG8");
  EXPECT_THAT([&] { writeTensor(test::randomTensor({8, 8}), texture); }, throwsError(ErrorKind::Unsupported, "NV12"));
  EXPECT_THAT([&] { writeTensor(test::randomTensor({1, 21, 8, 8}), createTexture(GL_R8, 8, 8)); },
              throwsError(ErrorKind::Invalid, "[1, 21, 8, 8]"));
}

INSTANTIATE_TEST_SUITE_P(Contexts, Frames, ::testing::ValuesIn(listContextVariants()), getVariantName);

}  // namespace
}  // namespace texelrt::gl
