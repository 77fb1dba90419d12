#include "backends/gl/program.h"

#include <array>
#include <utility>

#include "backends/compile_error.h"
#include "base/fail.h"

namespace texelrt::gl {
namespace {

std::optional<std::string> getCacheDirectory(const Api& gl, const DeviceOptions& options) {
  const bool supportsBinaries = gl.GetProgramBinary != nullptr && gl.queryInteger(GL_NUM_PROGRAM_BINARY_FORMATS) > 0;
  return supportsBinaries ? options.cacheDir : "";
}

std::string buildDriverKey(const Api& gl) {
  return fmt::format("{}\n{}\n{}\n{}", gl.queryString(GL_VENDOR), gl.queryString(GL_RENDERER),
                     gl.queryString(GL_VERSION), glsl::vertexShader(ShaderCompiler::getDialect(gl)));
}

/// Binds a program pipeline with the shared vertex stage, so that it is compiled only once.
/// The pipeline is freed with the context. Returns 0 unless the context is ES 3.1 or later.
GLuint bindVertexPipeline(const Api& gl) {
  if (!gl.isEs || gl.version < 31) return 0;
  const std::string source = glsl::vertexShader(glsl::Dialect::Es);
  const char* text = source.c_str();
  GLuint pipeline = 0;
  gl.GenProgramPipelines(1, &pipeline);
  gl.BindProgramPipeline(pipeline);
  gl.UseProgramStages(pipeline, GL_VERTEX_SHADER_BIT, gl.CreateShaderProgramv(GL_VERTEX_SHADER, 1, &text));
  return pipeline;
}

std::string queryInfoLog(PFNGLGETSHADERINFOLOGPROC getLog, GLuint object) {
  std::array<char, 2048> log{};
  getLog(object, log.size(), nullptr, log.data());
  return log.data();
}

}  // namespace

ShaderCompiler::ShaderCompiler(const Api& gl, const DeviceOptions& options, bool sharesVertexStage)
    : gl_(gl),
      pipeline_(sharesVertexStage && options.backend == Backend::Gl ? bindVertexPipeline(gl) : 0),
      cache_(getCacheDirectory(gl, options), buildDriverKey(gl) + (pipeline_ != 0 ? "separable" : "")) {}

GLuint ShaderCompiler::createProgram() const {
  const GLuint program = gl_.CreateProgram();
  if (pipeline_ != 0) gl_.ProgramParameteri(program, GL_PROGRAM_SEPARABLE, GL_TRUE);
  return program;
}

void ShaderCompiler::useProgram(GLuint program) const {
  if (pipeline_ == 0) {
    gl_.UseProgram(program);
    return;
  }
  gl_.UseProgramStages(pipeline_, GL_FRAGMENT_SHADER_BIT, program);
  gl_.ActiveShaderProgram(pipeline_, program);
}

ShaderCompiler::~ShaderCompiler() { gl_.DeleteShader(vertexShader_); }

GLuint ShaderCompiler::startCompiling(GLenum type, const std::string& source) const {
  const GLuint shader = gl_.CreateShader(type);
  const char* text = source.c_str();
  gl_.ShaderSource(shader, 1, &text, nullptr);
  gl_.CompileShader(shader);
  return shader;
}

GLuint ShaderCompiler::startLinking(GLuint program, shader::Stage stage, const std::string& source) {
  const bool isFragment = stage == shader::Stage::Fragment;
  if (isFragment && pipeline_ == 0) {
    if (vertexShader_ == 0) vertexShader_ = startCompiling(GL_VERTEX_SHADER, glsl::vertexShader(getDialect(gl_)));
    gl_.AttachShader(program, vertexShader_);
  }
  const GLuint shader = startCompiling(isFragment ? GL_FRAGMENT_SHADER : GL_COMPUTE_SHADER, source);
  gl_.AttachShader(program, shader);
  if (cache_.isEnabled()) gl_.ProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
  gl_.LinkProgram(program);
  return shader;
}

bool ShaderCompiler::loadFromCache(GLuint program, const std::string& source) const {
  const std::optional<ProgramBinary> binary = cache_.load(source);
  if (!binary) return false;
  gl_.ProgramBinary(program, binary->format, binary->bytes.data(), static_cast<GLsizei>(binary->bytes.size()));
  gl_.clearErrors();  // A driver may reject any binary; GL_LINK_STATUS then reports the failure.
  return true;
}

void ShaderCompiler::storeInCache(GLuint program, const std::string& source) {
  if (!cache_.isEnabled()) return;
  GLint size = 0;
  gl_.GetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &size);
  ProgramBinary binary{.bytes = std::string(size, '\0')};
  GLsizei writtenBytes = 0;
  gl_.GetProgramBinary(program, size, &writtenBytes, &binary.format, binary.bytes.data());
  gl_.clearErrors();
  binary.bytes.resize(writtenBytes);
  if (writtenBytes > 0) cache_.store(source, binary);
}

GlProgram::GlProgram(const Api& gl, ShaderCompiler& compiler, const plan::Program& program)
    : gl_(gl),
      compiler_(compiler),
      stage_(program.interface.stage),
      inputs_(program.interface.inputs),
      targetCount_(program.interface.targets),
      source_(program.source),
      path_(program.path) {}

GlProgram::~GlProgram() {
  gl_.DeleteShader(shader_);
  gl_.DeleteProgram(name_);
}

void GlProgram::startLinking() {
  name_ = compiler_.createProgram();
  if (!compiler_.loadFromCache(name_, source_)) shader_ = compiler_.startLinking(name_, stage_, source_);
}

bool GlProgram::isLinked() const {
  GLint status = GL_FALSE;
  gl_.GetProgramiv(name_, GL_LINK_STATUS, &status);
  return status == GL_TRUE;
}

bool GlProgram::isLinking() const {
  if (source_.empty() || name_ == 0 || gl_.MaxShaderCompilerThreadsKHR == nullptr) return false;
  GLint isComplete = GL_TRUE;
  gl_.GetProgramiv(name_, GL_COMPLETION_STATUS_KHR, &isComplete);
  return isComplete == GL_FALSE;
}

void GlProgram::finishLinking() {
  if (source_.empty()) return;
  if (name_ == 0) startLinking();
  if (shader_ == 0 && !isLinked()) shader_ = compiler_.startLinking(name_, stage_, source_);
  if (!isLinked()) {
    gl_.checkErrors("compiling a shader");
    const std::string log = queryInfoLog(gl_.GetShaderInfoLog, shader_) + queryInfoLog(gl_.GetProgramInfoLog, name_);
    if (!path_.empty()) failInvalid("{}", device::formatCompileError(path_, log));
    failDevice("the driver failed to compile or link a shader:\n{}", log);
  }
  if (shader_ != 0) {
    compiler_.storeInCache(name_, source_);
    gl_.DetachShader(name_, shader_);
    gl_.DeleteShader(std::exchange(shader_, 0));
  }
  source_ = std::string();

  useProgram();
  for (int unit = 0; unit < inputs_.size(); ++unit) {
    const texture::StorageKind kind = inputs_[unit].kind;
    if (kind == texture::StorageKind::TextureArray || kind == texture::StorageKind::CallerTexture) {
      gl_.Uniform1i(gl_.GetUniformLocation(name_, inputs_[unit].name.c_str()), unit);
    }
  }
  parameters_.location = gl_.GetUniformLocation(name_, glsl::kParameters);
  origins_.location = gl_.GetUniformLocation(name_, glsl::kAtlasOffsets);
  texelSizes_.location = gl_.GetUniformLocation(name_, glsl::kTexelSizes);
}

void GlProgram::setParameters(const std::vector<int32_t>& values) {
  if (parameters_.updateValues(values))
    gl_.Uniform1iv(parameters_.location, static_cast<GLsizei>(values.size()), values.data());
}

void GlProgram::setAtlasOffsets(const std::vector<texture::AtlasOffset>& values) {
  if (origins_.updateValues(values))
    gl_.Uniform2iv(origins_.location, static_cast<GLsizei>(values.size()),
                   reinterpret_cast<const GLint*>(values.data()));
}

void GlProgram::setTexelSizes(const std::vector<float>& values) {
  if (texelSizes_.updateValues(values))
    gl_.Uniform2fv(texelSizes_.location, static_cast<GLsizei>(values.size() / 2), values.data());
}

}  // namespace texelrt::gl
