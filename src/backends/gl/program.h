// Compiles and links shaders. Everything except GlProgram's constructor needs the context to be current.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/device.h"
#include "backends/gl/api.h"
#include "backends/gl/program_cache.h"
#include "glsl/print.h"

namespace texelrt::gl {

/// The vertex stage and the binary cache that all programs of a context share.
class ShaderCompiler {
 public:
  ShaderCompiler(const Api& gl, const DeviceOptions& options, bool sharesVertexStage);
  ShaderCompiler(const ShaderCompiler&) = delete;
  ShaderCompiler& operator=(const ShaderCompiler&) = delete;
  ~ShaderCompiler();

  static glsl::Dialect getDialect(const Api& gl) { return gl.isEs ? glsl::Dialect::Es : glsl::Dialect::Desktop; }

  GLuint createProgram() const;
  void useProgram(GLuint program) const;

  /// Starts to compile `source` and link `program`. Returns the shader object, which holds the compile log.
  GLuint startLinking(GLuint program, shader::Stage stage, const std::string& source);
  bool loadFromCache(GLuint program, const std::string& source) const;
  void storeInCache(GLuint program, const std::string& source);

 private:
  GLuint startCompiling(GLenum type, const std::string& source) const;

  const Api& gl_;
  GLuint pipeline_ = 0;  ///< If nonzero, the pipeline holds the vertex stage and programs are separable.
  ProgramCache cache_;
  GLuint vertexShader_ = 0;
};

class GlProgram final : public device::Program {
 public:
  GlProgram(const Api& gl, ShaderCompiler& compiler, const plan::Program& program);
  GlProgram(const GlProgram&) = delete;
  GlProgram& operator=(const GlProgram&) = delete;
  ~GlProgram() override;

  /// Returns without waiting, so that the driver can link several programs in parallel.
  void startLinking();
  /// Whether `finishLinking` would wait for the driver's threads, as far as the driver tells.
  bool isLinking() const;
  /// Waits for the link and looks up the uniforms. Throws if compiling or linking failed.
  void finishLinking();

  void useProgram() const { compiler_.useProgram(name_); }
  int getTargetCount() const { return targetCount_; }
  const std::vector<shader::Binding>& getInputs() const { return inputs_; }

  /// Whether a launch of this program has been seen to write its output.
  bool isVerified() const { return isVerified_; }
  void markVerified() { isVerified_ = true; }

  // The program must be in use. Unchanged values cause no GL call.
  void setParameters(const std::vector<int32_t>& values);
  void setAtlasOffsets(const std::vector<texture::AtlasOffset>& values);
  void setTexelSizes(const std::vector<float>& values);

 private:
  template <class T>
  struct CachedUniform {
    /// Returns whether the uniform is active and `newValues` must be uploaded.
    bool updateValues(const std::vector<T>& newValues) {
      if (location < 0 || values == newValues) return false;
      values = newValues;
      return true;
    }

    GLint location = -1;
    std::vector<T> values;
  };

  bool isLinked() const;

  const Api& gl_;
  ShaderCompiler& compiler_;
  shader::Stage stage_;
  std::vector<shader::Binding> inputs_;
  int targetCount_;
  std::string source_;  ///< Cleared once linking has finished.
  std::string path_;

  bool isVerified_ = false;
  GLuint name_ = 0;
  GLuint shader_ = 0;  ///< Nonzero while a compilation from source is pending.
  CachedUniform<int32_t> parameters_;
  CachedUniform<texture::AtlasOffset> origins_;
  CachedUniform<float> texelSizes_;
};

}  // namespace texelrt::gl
