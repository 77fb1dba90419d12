// Times a language model's decoding steps with a growing cache that stays on the device. The model has the inputs and
// outputs of a Hugging Face export: input_ids, attention_mask, perhaps position_ids, past_key_values.* and present.*.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string_view>

#include "texelrt/texelrt.h"

namespace {

using texelrt::Shape;
using texelrt::Tensor;

constexpr std::string_view kPastPrefix = "past_key_values.";
constexpr int64_t kPromptLength = 16;

class Decoder {
 public:
  Decoder(const std::string& path, texelrt::Backend backend)
      : session_(texelrt::Model::load(path), texelrt::Device({.backend = backend, .cacheDir = ""})) {
    for (const texelrt::ValueInfo& input : session_.model().inputs()) {
      takesPositions_ |= input.name == "position_ids";
      if (!input.name.starts_with(kPastPrefix)) continue;
      const std::vector<texelrt::Dimension>& shape = input.shape.value();
      inputs_.insert_or_assign(input.name,
                               Tensor(input.type.value(), {1, shape.at(1).size.value(), 0, shape.at(3).size.value()}));
      pastNames_.push_back(input.name);
      request_.onDevice.push_back("present." + input.name.substr(kPastPrefix.size()));
    }
  }

  const texelrt::Device& getDevice() const { return session_.device(); }

  /// Appends `tokens`, and returns the most likely next one.
  int64_t predictNextToken(const std::vector<int64_t>& tokens) {
    const int64_t count = std::ssize(tokens);
    std::vector<int64_t> positions(count);
    std::iota(positions.begin(), positions.end(), length_);
    length_ += count;
    inputs_.insert_or_assign("input_ids", Tensor({1, count}, tokens));
    inputs_.insert_or_assign("attention_mask", Tensor({1, length_}, std::vector<int64_t>(length_, 1)));
    if (takesPositions_) inputs_.insert_or_assign("position_ids", Tensor({1, count}, positions));
    const texelrt::Outputs outputs = session_.run(inputs_, request_);
    for (size_t i = 0; i < pastNames_.size(); ++i) inputs_.insert_or_assign(pastNames_[i], outputs.onDevice[i]);
    const Tensor logits = outputs.onHost[0].cast(texelrt::DataType::Float32);
    const auto last = logits.data<float>().last(logits.shape().back());
    return std::ranges::max_element(last) - last.begin();
  }

 private:
  texelrt::Session session_;
  texelrt::Inputs inputs_;
  texelrt::OutputRequest request_{.toHost = {"logits"}};
  std::vector<std::string> pastNames_;
  bool takesPositions_ = false;
  int64_t length_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  const int tokenCount = argc > 3 ? std::stoi(argv[3]) : 256;
  if (argc < 3 || tokenCount < 1) {
    std::fprintf(stderr, "usage: decode MODEL BACKEND [TOKEN_COUNT > 0]\n");
    return 2;
  }
  Decoder decoder(argv[1], texelrt::parseBackend(argv[2]));
  std::vector<int64_t> prompt(kPromptLength);
  std::iota(prompt.begin(), prompt.end(), 100);
  int64_t token = decoder.predictNextToken({decoder.predictNextToken(prompt)});

  const texelrt::DeviceCounters before = decoder.getDevice().counters();
  std::vector<double> milliseconds;
  for (int i = 0; i < tokenCount; ++i) {
    const auto start = std::chrono::steady_clock::now();
    token = decoder.predictNextToken({token});
    milliseconds.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  const texelrt::DeviceCounters after = decoder.getDevice().counters();
  std::ranges::sort(milliseconds);
  std::printf("%s: %.2f ms per token (mean), %.2f median, %.2f worst; %ld passes; %ld more plans, %ld more programs\n",
              argv[2], std::reduce(milliseconds.begin(), milliseconds.end()) / tokenCount, milliseconds[tokenCount / 2],
              milliseconds.back(), (after.passesRun - before.passesRun) / tokenCount,
              after.plansCompiled - before.plansCompiled, after.programsCompiled - before.programsCompiled);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "decode: %s\n", error.what());
  return 2;
}
