#include "backends/gl/probe.h"

#include "backends/gl/pass.h"
#include "shader/components.h"
#include "shader/quad.h"

namespace texelrt::gl {
namespace {

using ir::Expr;
using shader::Builder;

constexpr int kSide = 6;

/// Nonlinear in x and y, which exposes coarse derivatives, and large enough that a quad's sum needs nearly the whole
/// float32 significand.
template <class Integer>
Integer computeTestValue(const Integer& x, const Integer& y, int termIndex) {
  return (x * x + 3) * (y * y + 5) * (termIndex + 1) + 2'000'001;
}

shader::Shader buildQuadSumShader(const target::DriverWorkarounds& workarounds) {
  Builder builder({.interface = {.output = {.name = "result"}}});
  shader::Quad quad(builder);
  std::vector<Expr> values;
  for (int termIndex = 0; termIndex < 4; ++termIndex) {
    const Expr value = computeTestValue(Builder::getBuiltin(shader::Builtin::FragmentX, kSide),
                                        Builder::getBuiltin(shader::Builtin::FragmentY, kSide), termIndex);
    values.push_back(shader::broadcastToTexel(cast(value, DataType::Float32)));
  }
  builder.emitStore(0, quad.combine(values, ir::Combiner::Sum, 4, true)[0]);
  return std::move(builder).finish(workarounds).shader;
}

}  // namespace

bool probeExactQuadSums(const Api& gl, ShaderCompiler& compiler, const target::DeviceCapabilities& capabilities,
                        const target::DriverWorkarounds& workarounds) {
  const shader::Shader shader = buildQuadSumShader(workarounds);
  const auto target =
      std::make_shared<TextureArray>(gl, texture::StorageSpec{.width = kSide, .height = kSide}, nullptr);
  const device::Pass pass{
      .program = std::make_shared<GlProgram>(
          gl, compiler, plan::Program{shader.interface, glsl::print(shader, ShaderCompiler::getDialect(gl))}),
      .inputs = {},
      .output = target,
      .launches = {{.width = kSide, .height = kSide}}};
  BindingCache bindings(gl);
  GlPass(gl, capabilities, workarounds, pass).run(bindings);
  std::array<std::array<float, 4>, size_t{kSide} * kSide> texels{};
  target->download({.width = kSide}, std::as_writable_bytes(std::span(texels)));
  for (int i = 0; i < kSide * kSide; ++i) {
    const int x = i % kSide;
    const int y = i / kSide;
    int expectedSum = 0;
    for (int quadLane = 0; quadLane < 4; ++quadLane)
      expectedSum += computeTestValue(x / 2 * 2 + quadLane / 2, y / 2 * 2 + quadLane % 2, x % 2 * 2 + y % 2);
    if (texels.at(i)[0] != static_cast<float>(expectedSum)) return false;
  }
  return true;
}

}  // namespace texelrt::gl
