// Translates passes into GL calls. Everything here needs the context to be current.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/gl/program.h"
#include "backends/gl/storage.h"

namespace texelrt::gl {

/// Tracks the bindings made during one run and skips redundant GL calls.
class BindingCache {
 public:
  explicit BindingCache(const Api& gl) : gl_(gl) {}
  BindingCache(const BindingCache&) = delete;
  BindingCache& operator=(const BindingCache&) = delete;
  ~BindingCache() { setWritableTargetCount(kMaxTargetCount); }

  void useProgram(const GlProgram& program);
  void bindDrawFramebuffer(GLuint framebuffer);
  GLuint getDrawFramebuffer() const { return framebuffer_; }
  /// Disables color writes to attachments `targetCount` and above, which is far cheaper than switching framebuffers.
  void setWritableTargetCount(int targetCount);
  void setViewport(int x, int y, int width, int height);
  void bindTexture(int unit, GLenum target, GLuint name);
  void bindStorageBuffer(int index, GLuint name);
  void bindUniformBlock(GLuint name, int64_t offset, int64_t bytes);
  /// Activates `unit` and invalidates the cached texture bindings, for code that calls glBindTexture directly.
  void activateUnitAndInvalidate(int unit);

 private:
  static constexpr int kMaxTargetCount = 8;

  void activateUnit(int unit);

  const Api& gl_;
  const GlProgram* program_ = nullptr;
  GLuint framebuffer_ = 0;
  int writableTargetCount_ = kMaxTargetCount;
  int activeUnit_ = -1;
  std::array<int, 4> viewport_{};
  std::array<int64_t, 3> uniformBlock_{};
  std::array<GLuint, 64> textures_{};
  std::array<GLuint, 64> buffers_{};
};

/// A pass with its framebuffers and uniform values resolved. `pass` must outlive it.
class GlPass {
 public:
  GlPass(const Api& gl, const target::DeviceCapabilities& capabilities, const target::DriverWorkarounds& workarounds,
         const device::Pass& pass);

  void run(BindingCache& bindings) const;
  bool writesCallerTexture() const { return output_.getSpec().kind == texture::StorageKind::CallerTexture; }

 private:
  struct RenderTarget {
    GLuint framebuffer = 0;
    int discardedLayerCount = 0;  ///< Attachments that a tile-based GPU need not load before the launch.
    bool clearsLayers = false;    ///< They are discarded by clearing them, and otherwise by invalidating them.
  };

  void prepareRenderTargets(int maxTargets, const target::DriverWorkarounds& workarounds);
  void bindInputs(BindingCache& bindings) const;
  void discardTargets(const RenderTarget& target) const;
  void issueLaunches(BindingCache& bindings, bool discardsTargets) const;
  /// Like `issueLaunches`, but throws if the driver drops the program's first launch.
  void issueVerifiedLaunches(BindingCache& bindings) const;
  void runOnCallerTextures(BindingCache& bindings) const;

  const Api& gl_;
  const device::Pass& pass_;
  GlProgram& program_;
  const GlStorage& output_;
  bool isCompute_;
  bool usesTextureBarrier_;
  bool verifiesFirstLaunch_;
  std::vector<RenderTarget> renderTargets_;  ///< One per launch, if the output is a TextureArray.
  std::vector<float> texelSizes_;
  GLuint uniformBlock_ = 0;
  int64_t blockBytes_ = 0;
  std::vector<const CallerTexture*> callerTextures_;
};

/// Runs `passes` and writes each one's duration to `milliseconds`: from timer queries if `useQueries`, and otherwise
/// from the host clock around glFinish.
void runTimedPasses(const Api& gl, std::span<const GlPass* const> passes, bool useQueries,
                    std::span<double> milliseconds);
bool supportsTimerQueries(const Api& gl);

}  // namespace texelrt::gl
