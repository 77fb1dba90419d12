#include <gmock/gmock.h>

#include <thread>

#include "backends/gl/api.h"
#include "c_api/handles.h"
#include "model/writer.h"
#include "support/model_builder.h"
#include "texelrt/test_support.h"
#include "texelrt/texelrt_c.h"

namespace texelrt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

void expectFailure(texelrt_status status, const std::string& substring,
                   texelrt_status expectedStatus = TEXELRT_ERROR_INVALID) {
  EXPECT_EQ(status, expectedStatus);
  EXPECT_THAT(texelrt_get_last_error(), HasSubstr(substring));
}

void expectSuccess(texelrt_status status) { EXPECT_EQ(status, TEXELRT_OK) << texelrt_get_last_error(); }

class CApi : public ::testing::Test {
 protected:
  static constexpr int64_t kShape[] = {1, 3};

  ~CApi() override { releaseHandles(); }

  /// In the order of creation, which the API allows too.
  void releaseHandles() {
    texelrt_model_release(std::exchange(model_, nullptr));
    texelrt_device_release(std::exchange(device_, nullptr));
    texelrt_session_release(std::exchange(session_, nullptr));
    for (texelrt_tensor* tensor : std::exchange(tensors_, {})) texelrt_tensor_release(tensor);
  }

  /// Its input is "x", and its output `outputName_`.
  texelrt_status createSession(const std::string& opType, const Shape& shape) {
    test::ModelBuilder b;
    outputName_ = b.output(b.node(opType, {b.input("x", shape)}));
    const std::string bytes = model::serializeModel(*b.graph());
    expectSuccess(texelrt_model_from_bytes(bytes.data(), bytes.size(), &model_));
    if (device_ == nullptr) expectSuccess(texelrt_device_open(nullptr, &device_));
    return texelrt_session_create(model_, device_, nullptr, &session_);
  }

  texelrt_tensor* viewValues() {
    expectSuccess(texelrt_tensor_create_view(TEXELRT_FLOAT32, kShape, 2, values_.data(), sizeof values_,
                                             &tensors_.emplace_back()));
    return tensors_.back();
  }

  texelrt_tensor* runSession(const texelrt_input& input, texelrt_output output = {}) {
    output.name = outputName_.c_str();
    expectSuccess(texelrt_session_run(session_, &input, 1, &output, 1));
    return tensors_.emplace_back(output.tensor);
  }

  static std::vector<float> readValues(const texelrt_tensor* tensor) {
    texelrt_tensor_info info{};
    expectSuccess(texelrt_tensor_get_info(tensor, &info));
    const auto* values = static_cast<const float*>(info.data);
    return {values, values + (values == nullptr ? 0 : info.element_count)};
  }

  texelrt_model* model_ = nullptr;
  texelrt_device* device_ = nullptr;
  texelrt_session* session_ = nullptr;
  std::vector<texelrt_tensor*> tensors_;
  std::string outputName_;
  std::array<float, 3> values_{1, -2, 3};
};

TEST_F(CApi, DescribesModelsAndDevices) {
  expectSuccess(texelrt_model_load("demo/upscale2x.onnx", &model_));
  const texelrt_value_info* values = nullptr;
  size_t count = 0;
  expectSuccess(texelrt_model_get_inputs(model_, &values, &count));
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(values->name, "picture");
  EXPECT_EQ(values->type, TEXELRT_FLOAT32);
  EXPECT_THAT(Shape(values->shape + 1, values->shape + values->rank), ElementsAre(3, -1, -1));
  expectSuccess(texelrt_model_get_outputs(model_, &values, &count));
  EXPECT_STREQ(values->name, "upscaled");

  const texelrt_device_options options{.backend = "cpu"};
  texelrt_device_info info{};
  expectSuccess(texelrt_device_open(&options, &device_));
  expectSuccess(texelrt_device_get_info(device_, &info));
  EXPECT_STREQ(info.backend, "cpu");
}

TEST_F(CApi, RunsOnCopiesViewsAndDeviceTensors) {
  expectSuccess(createSession("Neg", {-1, 3}));
  expectSuccess(
      texelrt_tensor_create(TEXELRT_FLOAT32, kShape, 2, values_.data(), sizeof values_, &tensors_.emplace_back()));
  const texelrt_tensor* view = viewValues();
  values_[0] = 5;
  EXPECT_THAT(readValues(runSession({"x", tensors_[0]})), ElementsAre(-1, 2, -3));
  const texelrt_tensor* onDevice = runSession({"x", view}, {.on_device = true});
  EXPECT_THAT(readValues(onDevice), ElementsAre());
  EXPECT_THAT(readValues(runSession({"x", onDevice})), ElementsAre(5, -2, 3));
  expectSuccess(texelrt_tensor_download(onDevice, &tensors_.emplace_back()));
  EXPECT_THAT(readValues(tensors_.back()), ElementsAre(-5, 2, -3));
}

TEST_F(CApi, ReadsAndWritesTexturesOfAnAdoptedContext) {
  const test::OffscreenContext context(4, 4);
  const gl::Api gl(context.getProcLoader());
  const auto createTexture = [&](GLint internalFormat, GLenum format, int width, std::vector<uint8_t> texels) {
    texelrt_texture texture = texelrt_make_texture(0, width, 1);
    texels.resize(16);
    gl.GenTextures(1, &texture.name);
    gl.BindTexture(GL_TEXTURE_2D, texture.name);
    gl.TexImage2D(GL_TEXTURE_2D, 0, internalFormat, width, 1, 0, format, GL_UNSIGNED_BYTE, texels.data());
    return texture;
  };
  expectSuccess(texelrt_device_adopt_current_context(context.getProcLoader(), nullptr, &device_));
  expectSuccess(createSession("Identity", {1, 1, 1, 2}));
  texelrt_texture frame = createTexture(GL_R8, GL_RED, 4, {16, 16, 235, 235});
  frame.chroma_name = createTexture(GL_RG8, GL_RG, 2, {128, 128, 128, 128}).name;
  frame.filter = TEXELRT_FILTER_NEAREST;
  const texelrt_texture mask = createTexture(GL_R8, GL_RED, 2, {});
  EXPECT_EQ(runSession({"x", nullptr, &frame}, {.texture = &mask}), nullptr);
  EXPECT_THAT(readValues(runSession({"x", nullptr, &mask})), ElementsAre(0, 1));

  frame.fit = 7;
  const texelrt_input input{"x", nullptr, &frame};
  texelrt_output output{outputName_.c_str()};
  expectFailure(texelrt_session_run(session_, &input, 1, &output, 1), "fit is from 0 to 2, not 7");
  releaseHandles();
}

TEST_F(CApi, PreparesForAShapeRange) {
  expectSuccess(createSession("Neg", {-1, 3}));
  constexpr int64_t kMaxShape[] = {8, 3};
  const texelrt_shape_range range{"x", 2, kShape, kMaxShape};
  const texelrt_prepare_request request{.shapes = &range, .shape_count = 1};
  double progress = 0;
  const texelrt_callbacks callbacks{
      .on_progress = [](void* userData, double fraction) { *static_cast<double*>(userData) = fraction; },
      .user_data = &progress};
  expectSuccess(texelrt_session_prepare(session_, &request, &callbacks));
  EXPECT_EQ(progress, 1);
  const int64_t programCount = device_->device.counters().programsCompiled;
  EXPECT_THAT(readValues(runSession({"x", viewValues()})), ElementsAre(-1, 2, -3));
  EXPECT_EQ(device_->device.counters().programsCompiled, programCount);
}

TEST_F(CApi, PreparesInTheBackgroundOfAnAdoptedContext) {
  const test::OffscreenContext context(4, 4);
  expectSuccess(texelrt_device_adopt_current_context(context.getProcLoader(), nullptr, &device_));
  expectSuccess(createSession("Neg", {1, 3}));
  const texelrt_input input{"x", viewValues()};
  const texelrt_prepare_request request{.inputs = &input, .input_count = 1};
  texelrt_preparation* preparation = nullptr;
  expectSuccess(texelrt_session_prepare_async(session_, &request, &preparation));
  for (bool isComplete = false; !isComplete; std::this_thread::yield())
    ASSERT_EQ(texelrt_preparation_advance(preparation, 1000, &isComplete), TEXELRT_OK);
  double progress = 0;
  expectSuccess(texelrt_preparation_get_progress(preparation, &progress));
  EXPECT_EQ(progress, 1);
  EXPECT_GT(device_->device.counters().programsCompiled, 0);
  texelrt_preparation_release(preparation);

  // Without a call of advance, the work cannot finish before it is cancelled.
  expectSuccess(texelrt_session_prepare_async(session_, nullptr, &preparation));
  expectSuccess(texelrt_preparation_cancel(preparation));
  releaseHandles();
  EXPECT_EQ(texelrt_preparation_wait(preparation), TEXELRT_ERROR_CANCELLED);
  texelrt_preparation_release(preparation);
}

TEST_F(CApi, ACancelledCallLeavesTheSessionUsable) {
  expectSuccess(createSession("Neg", {1, 3}));
  const texelrt_callbacks callbacks{.should_cancel = [](void*) { return true; }};
  const texelrt_input input{"x", viewValues()};
  texelrt_output output{outputName_.c_str()};
  EXPECT_EQ(texelrt_session_prepare(session_, nullptr, &callbacks), TEXELRT_ERROR_CANCELLED);
  EXPECT_EQ(texelrt_session_run_cancellable(session_, &input, 1, &output, 1, &callbacks), TEXELRT_ERROR_CANCELLED);
  EXPECT_THAT(readValues(runSession(input)), ElementsAre(-1, 2, -3));
}

TEST_F(CApi, EachKindOfErrorHasItsStatus) {
  expectFailure(texelrt_model_load("absent.onnx", &model_), "absent.onnx");
  expectFailure(texelrt_model_from_bytes("text", 4, &model_), "not an ONNX model");
  const texelrt_device_options misspelled{.backend = "webgpuu"}, absent{.adapter = "absent"};
  expectFailure(texelrt_device_open(&misspelled, &device_), "did you mean 'webgpu'");
  expectFailure(texelrt_device_open(&absent, &device_), "no adapter matches", TEXELRT_ERROR_DEVICE);
  expectFailure(createSession("Quux", {1}), "Quux", TEXELRT_ERROR_UNSUPPORTED);
  EXPECT_EQ(session_, nullptr);
  std::thread([] { EXPECT_STREQ(texelrt_get_last_error(), ""); }).join();
}

TEST_F(CApi, BadArgumentsAreErrors) {
  texelrt_tensor* tensor = nullptr;
  expectFailure(texelrt_model_load(nullptr, &model_), "path is NULL");
  expectFailure(texelrt_device_open(nullptr, nullptr), "is NULL");
  expectFailure(texelrt_device_adopt_current_context(nullptr, nullptr, &device_), "loader is NULL");
  expectFailure(texelrt_session_create(nullptr, nullptr, nullptr, &session_), "is NULL");
  expectFailure(texelrt_tensor_create(99, kShape, 2, values_.data(), 12, &tensor), "not 99");
  expectFailure(texelrt_tensor_create(TEXELRT_FLOAT32, kShape, 2, values_.data(), 3, &tensor), "takes 12 bytes");
  expectFailure(texelrt_tensor_create(TEXELRT_FLOAT32, kShape, 2, nullptr, 12, &tensor), "data is NULL");
  expectFailure(
      texelrt_tensor_create_view(TEXELRT_INT16, kShape, 2, reinterpret_cast<char*>(values_.data()) + 1, 6, &tensor),
      "aligned");
}

TEST_F(CApi, AFailedRunReturnsNoHandlesAndLeavesTheSessionUsable) {
  expectSuccess(createSession("Neg", {1, 3}));
  const auto expectRefused = [&](const std::vector<texelrt_input>& inputs, const std::string& substring) {
    texelrt_output output{.name = outputName_.c_str(), .tensor = viewValues()};
    expectFailure(texelrt_session_run(session_, inputs.data(), inputs.size(), &output, 1), substring);
    EXPECT_EQ(output.tensor, nullptr);
  };
  expectRefused({}, "'x' is missing");
  expectRefused({{"x"}}, "exactly one");
  expectRefused({{"x", viewValues()}, {"x", viewValues()}}, "twice");
  EXPECT_THAT(readValues(runSession({"x", viewValues()})), ElementsAre(-1, 2, -3));
}

}  // namespace
}  // namespace texelrt
