// A device that computes nothing. Its clock advances, and its passes fail, as a test prescribes.
#pragma once

#include <functional>
#include <set>

#include "backends/device.h"
#include "base/fail.h"
#include "session/tuning/tuner.h"
#include "support/model_builder.h"
#include "support/temporary_directory.h"

namespace texelrt::test {

enum class Fault { None, WrongResult, DeviceError };

class ScriptedDevice : public device::Device {
 public:
  ScriptedDevice(const std::string& cacheDirectory, std::string_view profile, const std::string& version = "1.0") {
    profile_ = &target::findProfile(profile);
    info_ = {.backend = Backend::Gl, .renderer = "scripted", .version = version, .cacheDir = cacheDirectory};
    capabilities_ = {
        .stage = target::ShaderStage::Fragment, .maxTargets = 8, .rendersFloat32 = true, .rendersFloat16 = true};
  }

  std::shared_ptr<device::Program> compile(const plan::Program& program) override {
    seconds += compileSeconds;
    return std::make_shared<ScriptedProgram>(program.source);
  }
  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec& spec) override {
    return std::make_shared<device::Storage>(spec);
  }
  void upload(device::Storage&, device::Region, std::span<const std::byte>) override { hasWrongResult_ = false; }
  void download(device::Storage&, device::Region, std::span<std::byte> bytes) override {
    std::ranges::fill(bytes, hasWrongResult_ ? std::byte{0x40} : std::byte{0x3f});
  }
  std::unique_ptr<device::PreparedPass> prepare(const device::Pass& pass) override {
    return std::make_unique<ScriptedPass>(static_cast<const ScriptedProgram&>(*pass.program).source);
  }
  void run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) override {
    for (size_t index = 0; index < passes.size(); ++index) {
      const std::string& source = static_cast<const ScriptedPass*>(passes[index])->source;
      if (getFault(source) == Fault::DeviceError) failDevice("scripted failure");
      hasWrongResult_ |= getFault(source) == Fault::WrongResult;
      const double passMilliseconds = getMilliseconds(source, !milliseconds.empty());
      seconds += passMilliseconds / 1e3;
      if (!milliseconds.empty()) milliseconds[index] = passMilliseconds;
      executedSources.insert(source);
    }
  }

  std::function<double(const std::string& source, bool isProfiled)> getMilliseconds = [](auto&, bool) { return 1; };
  std::function<Fault(const std::string& source)> getFault = [](auto&) { return Fault::None; };
  double compileSeconds = 0;
  double seconds = 0;
  std::set<std::string> executedSources;

 private:
  struct ScriptedProgram : device::Program {
    explicit ScriptedProgram(std::string text) : source(std::move(text)) {}
    std::string source;
  };
  struct ScriptedPass : device::PreparedPass {
    explicit ScriptedPass(std::string text) : source(std::move(text)) {}
    std::string source;
  };

  bool hasWrongResult_ = false;
};

/// Two MatMuls, over any number of rows.
inline Model buildMatMulChain(int64_t hiddenSize = 96, uint32_t weightSeed = 1) {
  ModelBuilder b;
  const std::string hidden =
      b.node("MatMul", {b.input("x", {-1, 32}), b.constant(randomTensor({32, hiddenSize}, weightSeed))});
  b.output(b.node("MatMul", {b.node("Relu", {hidden}), b.constant(randomTensor({hiddenSize, 64}))}));
  return b.build();
}

inline Inputs makeInputs(int64_t rowCount = 1024) { return {{"x", randomTensor({rowCount, 32})}}; }

}  // namespace texelrt::test
