// Runs the demo model on texelrt through ONNX Runtime's own API, and compares it with the CPU provider:
//   onnxruntime_provider PREFIX/lib/libtexelrt_onnxruntime_ep.so demo/upscale2x.onnx
// It links only ONNX Runtime.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>

namespace {

std::vector<float> upscaleGradient(Ort::Session session) {
  constexpr std::array<int64_t, 4> kShape{1, 3, 24, 32};
  std::vector<float> pixels(kShape[1] * kShape[2] * kShape[3]);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i % 50) / 50;
  const Ort::Value input = Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                                    pixels.data(), pixels.size(), kShape.data(), kShape.size());
  const char* inputName = "picture";
  const char* outputName = "upscaled";
  const std::vector<Ort::Value> outputs = session.Run(Ort::RunOptions(), &inputName, &input, 1, &outputName, 1);
  const auto* values = outputs[0].GetTensorData<float>();
  return {values, values + outputs[0].GetTensorTypeAndShapeInfo().GetElementCount()};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("usage: onnxruntime_provider PROVIDER_LIBRARY MODEL\n", stderr);
    return 2;
  }
  Ort::Env environment;
  environment.RegisterExecutionProviderLibrary("texelrt", std::filesystem::absolute(argv[1]));
  std::vector<Ort::ConstEpDevice> devices = environment.GetEpDevices();
  std::erase_if(devices, [](auto device) { return std::string_view(device.EpName()) != "TexelrtExecutionProvider"; });

  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(environment, devices,
                                     std::unordered_map<std::string, std::string>{{"backend", "auto"}});
  options.AddConfigEntry("session.disable_cpu_ep_fallback", "1");  // A node that texelrt refuses is then an error.

  const std::vector<float> actual = upscaleGradient({environment, argv[2], options});
  const std::vector<float> expected = upscaleGradient({environment, argv[2], Ort::SessionOptions()});
  const bool matches = std::ranges::equal(actual, expected, [](float a, float b) { return std::abs(a - b) < 1e-4F; });
  std::printf("%zu values %s the CPU provider's\n", actual.size(), matches ? "match" : "differ from");
  return matches ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
