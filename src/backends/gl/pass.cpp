#include "backends/gl/pass.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <utility>

#include "backends/gl/write_check.h"
#include "base/fail.h"

namespace texelrt::gl {
namespace {

using texture::StorageKind;

template <class T>
bool updateCachedValue(T& cachedValue, const T& newValue) {
  return std::exchange(cachedValue, newValue) != newValue;
}

const GlStorage& toGlStorage(const device::Storage& storage) { return static_cast<const GlStorage&>(storage); }

/// The texels per layer that are drawn to the first launch's framebuffer before the next flush.
int64_t countTexelsUntilFlush(std::span<const plan::Launch> launches) {
  int64_t texelCount = 0;
  for (const plan::Launch& launch : launches) {
    if (launch.firstLayer == launches.front().firstLayer) texelCount += int64_t{launch.width} * launch.height;
    if (launch.flushAfter) break;
  }
  return texelCount;
}

/// A framebuffer that exists for one run. A cached one would keep a texture alive after the caller has deleted it.
class TemporaryFramebuffer {
 public:
  TemporaryFramebuffer(const Api& gl, BindingCache& bindings) : gl_(gl), bindings_(bindings) {}
  TemporaryFramebuffer(const TemporaryFramebuffer&) = delete;
  TemporaryFramebuffer& operator=(const TemporaryFramebuffer&) = delete;
  ~TemporaryFramebuffer() {
    if (name_ == 0) return;
    bindings_.bindDrawFramebuffer(0);
    gl_.DeleteFramebuffers(1, &name_);
  }

  void attachTexture(GLuint texture) {
    gl_.GenFramebuffers(1, &name_);
    bindings_.bindDrawFramebuffer(name_);
    gl_.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    if (gl_.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
      failInvalid("the format of output texture {} is not color-renderable on this driver; RGBA8 always is", texture);
    }
  }

 private:
  const Api& gl_;
  BindingCache& bindings_;
  GLuint name_ = 0;
};

}  // namespace

void BindingCache::useProgram(const GlProgram& program) {
  if (updateCachedValue(program_, &program)) program.useProgram();
}

void BindingCache::bindDrawFramebuffer(GLuint framebuffer) {
  if (updateCachedValue(framebuffer_, framebuffer)) gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
}

void BindingCache::setWritableTargetCount(int targetCount) {
  for (int i = std::min(targetCount, writableTargetCount_); i < std::max(targetCount, writableTargetCount_); ++i) {
    const GLboolean isWritable = i < targetCount ? GL_TRUE : GL_FALSE;
    gl_.ColorMaski(i, isWritable, isWritable, isWritable, isWritable);
  }
  writableTargetCount_ = targetCount;
}

void BindingCache::setViewport(int x, int y, int width, int height) {
  if (updateCachedValue(viewport_, {x, y, width, height})) gl_.Viewport(x, y, width, height);
}

void BindingCache::activateUnit(int unit) {
  if (updateCachedValue(activeUnit_, unit)) gl_.ActiveTexture(GL_TEXTURE0 + unit);
}

void BindingCache::bindTexture(int unit, GLenum target, GLuint name) {
  if (!updateCachedValue(textures_[unit], name)) return;
  activateUnit(unit);
  gl_.BindTexture(target, name);
}

void BindingCache::activateUnitAndInvalidate(int unit) {
  activateUnit(unit);
  textures_.fill(0);
}

void BindingCache::bindStorageBuffer(int index, GLuint name) {
  if (updateCachedValue(buffers_[index], name)) gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, index, name);
}

void BindingCache::bindUniformBlock(GLuint name, int64_t offset, int64_t bytes) {
  if (updateCachedValue(uniformBlock_, {name, offset, bytes}))
    gl_.BindBufferRange(GL_UNIFORM_BUFFER, 0, name, offset, bytes);
}

GlPass::GlPass(const Api& gl, const target::DeviceCapabilities& capabilities,
               const target::DriverWorkarounds& workarounds, const device::Pass& pass)
    : gl_(gl),
      pass_(pass),
      program_(static_cast<GlProgram&>(*pass.program)),
      output_(toGlStorage(*pass.output)),
      isCompute_(capabilities.stage == target::ShaderStage::Compute),
      usesTextureBarrier_(capabilities.supportsTextureBarrier),
      verifiesFirstLaunch_(workarounds.dropsDrawsSilently) {
  program_.finishLinking();
  for (size_t slot = 0; slot < pass.inputs.size(); ++slot) {
    const GlStorage& input = toGlStorage(*pass.inputs[slot]);
    const texture::StorageSpec& spec = input.getSpec();
    for (const int64_t side : input.getTextureSize()) texelSizes_.push_back(1.0F / static_cast<float>(side));
    if (spec.kind == StorageKind::CallerTexture) callerTextures_.push_back(static_cast<const CallerTexture*>(&input));
    if (program_.getInputs()[slot].kind == StorageKind::UniformBlock) {
      uniformBlock_ = input.getName();
      blockBytes_ = Buffer::getPaddedSize(program_.getInputs()[slot].blockTexels * getTexelBytes(spec.format));
    }
  }
  if (output_.getSpec().kind == StorageKind::TextureArray) prepareRenderTargets(capabilities.maxTargets, workarounds);
  if (writesCallerTexture()) {
    if (std::ranges::any_of(callerTextures_,
                            [&](const auto* input) { return input->getName() == output_.getName(); })) {
      failInvalid("texture {} cannot be both an input and an output", output_.getName());
    }
    callerTextures_.push_back(static_cast<const CallerTexture*>(&output_));
  }
}

void GlPass::prepareRenderTargets(int maxTargets, const target::DriverWorkarounds& workarounds) {
  auto& texture = static_cast<TextureArray&>(*pass_.output);
  std::vector<bool> isLayerDrawn(texture.getSpec().layers);
  for (size_t launchIndex = 0; launchIndex < pass_.launches.size(); ++launchIndex) {
    const plan::Launch& launch = pass_.launches[launchIndex];
    const int maxAttachmentCount =
        usesTextureBarrier_ && launch.firstLayer == 0 ? maxTargets : program_.getTargetCount();
    const int layerCount = std::min(maxAttachmentCount, static_cast<int>(isLayerDrawn.size()) - launch.firstLayer);
    const auto first = isLayerDrawn.begin() + launch.firstLayer;
    const bool isFirstWrite = std::find(first, first + layerCount, true) == first + layerCount;
    std::fill_n(first, layerCount, true);
    RenderTarget& target = renderTargets_.emplace_back(texture.getFramebuffer(launch.firstLayer, layerCount));
    if (!workarounds.reloadsTargets || !isFirstWrite || pass_.preservesOutput) continue;
    target.discardedLayerCount = layerCount;
    // Some drivers do not invalidate a texture of several layers. A clear saves the load of the drawn screen tiles,
    // but adds a store of all others, so it pays only if at least half are drawn.
    target.clearsLayers = 2 * countTexelsUntilFlush(std::span(pass_.launches).subspan(launchIndex)) >=
                          texture.getSpec().width * texture.getSpec().height;
  }
}

void GlPass::run(BindingCache& bindings) const {
  if (!callerTextures_.empty()) {
    runOnCallerTextures(bindings);
    return;
  }
  bindInputs(bindings);
  issueVerifiedLaunches(bindings);
}

void GlPass::runOnCallerTextures(BindingCache& bindings) const {
  std::list<CallerTexture::DefaultParameterScope> parameterScopes;
  bindings.activateUnitAndInvalidate(0);
  for (const CallerTexture* texture : callerTextures_) parameterScopes.emplace_back(*texture);
  TemporaryFramebuffer framebuffer(gl_, bindings);
  if (writesCallerTexture()) framebuffer.attachTexture(output_.getName());
  bindInputs(bindings);
  issueVerifiedLaunches(bindings);
  bindings.activateUnitAndInvalidate(0);
}

void GlPass::bindInputs(BindingCache& bindings) const {
  bindings.useProgram(program_);
  program_.setTexelSizes(texelSizes_);
  program_.setAtlasOffsets(pass_.atlasOffsets);
  for (int slot = 0; slot < pass_.inputs.size(); ++slot) {
    const GLuint name = toGlStorage(*pass_.inputs[slot]).getName();
    switch (program_.getInputs()[slot].kind) {
      case StorageKind::TextureArray: bindings.bindTexture(slot, GL_TEXTURE_2D_ARRAY, name); break;
      case StorageKind::CallerTexture: bindings.bindTexture(slot, GL_TEXTURE_2D, name); break;
      case StorageKind::Buffer: bindings.bindStorageBuffer(slot + 1, name); break;
      case StorageKind::UniformBlock: break;
    }
  }
  if (isCompute_) bindings.bindStorageBuffer(0, output_.getName());
}

void GlPass::issueVerifiedLaunches(BindingCache& bindings) const {
  if (!verifiesFirstLaunch_ || program_.isVerified() || pass_.launches.empty()) {
    issueLaunches(bindings, true);
    return;
  }
  const auto issue = [&] { issueLaunches(bindings, false); };
  if (isCompute_) {
    checkDispatchWrites(gl_, static_cast<GlStorage&>(*pass_.output), issue);
  } else {
    const GLuint framebuffer = writesCallerTexture() ? bindings.getDrawFramebuffer() : renderTargets_[0].framebuffer;
    bindings.bindDrawFramebuffer(framebuffer);
    checkDrawWrites(gl_, framebuffer, output_.getSpec().format, 0, pass_.launches[0].y, [&] {
      issue();
      bindings.bindDrawFramebuffer(framebuffer);
    });
  }
  program_.markVerified();
}

void GlPass::discardTargets(const RenderTarget& target) const {
  static constexpr GLenum kAttachments[] = {GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1, GL_COLOR_ATTACHMENT2,
                                            GL_COLOR_ATTACHMENT3, GL_COLOR_ATTACHMENT4, GL_COLOR_ATTACHMENT5,
                                            GL_COLOR_ATTACHMENT6, GL_COLOR_ATTACHMENT7};
  if (target.clearsLayers) {
    for (int index = 0; index < target.discardedLayerCount; ++index)
      clearAttachment(gl_, index, output_.getSpec().format, 0);
  } else if (target.discardedLayerCount > 0 && gl_.InvalidateFramebuffer != nullptr) {
    gl_.InvalidateFramebuffer(GL_DRAW_FRAMEBUFFER, target.discardedLayerCount, kAttachments);
  }
}

void GlPass::issueLaunches(BindingCache& bindings, bool discardsTargets) const {
  const texture::AtlasOffset origin = pass_.getOutputOffset();
  if (usesTextureBarrier_) bindings.setWritableTargetCount(program_.getTargetCount());
  for (size_t i = 0; i < pass_.launches.size(); ++i) {
    const plan::Launch& launch = pass_.launches[i];
    program_.setParameters(launch.parameters);
    if (uniformBlock_ != 0) bindings.bindUniformBlock(uniformBlock_, launch.blockOffset, blockBytes_);
    if (!renderTargets_.empty()) {
      bindings.bindDrawFramebuffer(renderTargets_[i].framebuffer);
      if (discardsTargets) discardTargets(renderTargets_[i]);
    }
    if (isCompute_) {
      gl_.DispatchCompute(launch.width, launch.height, 1);
    } else {
      bindings.setViewport(origin.x, origin.y + launch.y, launch.width, launch.height);
      gl_.DrawArrays(GL_TRIANGLES, 0, 3);
    }
    if (launch.flushAfter) gl_.Flush();
  }
  if (isCompute_) gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
  if (usesTextureBarrier_ && !pass_.mayOverlapNext) gl_.TextureBarrier();
}

bool supportsTimerQueries(const Api& gl) {
  if (gl.GetQueryObjectui64v == nullptr) return false;
  GLint counterBits = 0;
  gl.GetQueryiv(GL_TIME_ELAPSED, GL_QUERY_COUNTER_BITS, &counterBits);
  return counterBits > 0;
}

void runTimedPasses(const Api& gl, std::span<const GlPass* const> passes, bool useQueries,
                    std::span<double> milliseconds) {
  BindingCache bindings(gl);
  gl.Finish();
  if (!useQueries) {
    for (size_t i = 0; i < passes.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      passes[i]->run(bindings);
      gl.Finish();
      milliseconds[i] = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    return;
  }
  std::vector<GLuint> queries(passes.size());
  gl.GenQueries(static_cast<GLsizei>(queries.size()), queries.data());
  for (size_t i = 0; i < passes.size(); ++i) {
    gl.BeginQuery(GL_TIME_ELAPSED, queries[i]);
    passes[i]->run(bindings);
    gl.EndQuery(GL_TIME_ELAPSED);
  }
  for (size_t i = 0; i < passes.size(); ++i) {
    GLuint64 nanoseconds = 0;
    gl.GetQueryObjectui64v(queries[i], GL_QUERY_RESULT, &nanoseconds);
    milliseconds[i] = static_cast<double>(nanoseconds) * 1e-6;
  }
  gl.DeleteQueries(static_cast<GLsizei>(queries.size()), queries.data());
}

}  // namespace texelrt::gl
