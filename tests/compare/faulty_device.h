// A device that injects an error into the shaders of chosen nodes.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <regex>

#include "support/forwarding_device.h"
#include "texelrt/compare.h"

namespace texelrt::test {

/// `addend` is added to the third component of every store in a shader that computes all of `nodes`.
struct Fault {
  std::vector<std::string> nodes;
  double addend = 0;
};

class FaultyDevice : public ForwardingDevice {
 public:
  FaultyDevice(std::shared_ptr<device::Device> inner, std::vector<Fault> faults)
      : ForwardingDevice(std::move(inner)), faults_(std::move(faults)) {}

  std::shared_ptr<device::Program> compile(const plan::Program& original) override {
    plan::Program program = original;
    for (const Fault& fault : faults_) {
      const auto isNamed = [&](const std::string& node) { return original.source.contains("// node " + node); };
      if (std::ranges::all_of(fault.nodes, isNamed)) corruptStores(program, static_cast<float>(fault.addend));
    }
    return ForwardingDevice::compile(program);
  }

 private:
  void corruptStores(plan::Program& program, float addend) const {
    const shader::Binding& output = program.interface.output;
    // Neither language has a NaN literal, and WGSL rejects a constant expression that evaluates to one.
    const bool isWgsl = capabilities_.language == target::ShaderLanguage::Wgsl;
    const std::string error =
        fmt::format(fmt::runtime(isWgsl ? "bitcast<f32>({}u + 0u * arrayLength(&{}))" : "uintBitsToFloat({}u)"),
                    std::bit_cast<uint32_t>(addend), output.name);
    const std::string term = output.componentCount == 1
                                 ? fmt::format("select(0.0, {}, ($2) % 4 == 2)", error)
                                 : fmt::format("{}(0.0, 0.0, {}, 0.0)", isWgsl ? "vec4f" : "vec4", error);
    const std::regex store(R"((\b)" + output.name + R"((?:\[([^;]*?)\])?)\s+=\s+([^;]*);)");
    if (!std::regex_search(program.source, store)) throw std::logic_error("no store in:\n" + program.source);
    program.source = std::regex_replace(program.source, store, "$1 = ($3) + " + term + ";");
  }

  std::vector<Fault> faults_;
};

inline Side makeFaultySide(Backend backend, std::vector<Fault> faults) {
  const Device original({.backend = backend, .cacheDir = ""});
  return {Device(std::make_shared<FaultyDevice>(original.driver(), std::move(faults))), {.tuning = "namedShaders=1"}};
}

}  // namespace texelrt::test
