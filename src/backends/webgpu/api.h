// wgpu-native's function table, loaded at run time, and RAII handles for its objects.
#pragma once

#include <wgpu.h>

#include <memory>
#include <string_view>
#include <thread>
#include <type_traits>

#include "backends/webgpu/abort_guard.h"

// clang-format off
#define TEXELRT_WGPU_FUNCTIONS(X) \
  X(CreateInstance) X(InstanceEnumerateAdapters) \
  X(AdapterGetInfo) X(AdapterInfoFreeMembers) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterRequestDevice) \
  X(AdapterRelease) \
  X(DeviceGetQueue) X(DevicePoll) X(DeviceDestroy) X(DeviceRelease) X(DeviceCreateBuffer) X(DeviceCreateShaderModule) \
  X(DeviceCreateBindGroupLayout) X(DeviceCreatePipelineLayout) X(DeviceCreateComputePipeline) \
  X(DeviceCreateBindGroup) X(DeviceCreateCommandEncoder) X(DeviceCreateQuerySet) \
  X(QueueSubmit) X(QueueGetTimestampPeriod) X(QueueRelease) \
  X(BufferMapAsync) X(BufferGetMappedRange) X(BufferGetConstMappedRange) X(BufferUnmap) X(BufferRelease) \
  X(CommandEncoderBeginComputePass) X(CommandEncoderCopyBufferToBuffer) X(CommandEncoderResolveQuerySet) \
  X(CommandEncoderFinish) X(CommandEncoderRelease) X(CommandBufferRelease) \
  X(ComputePassEncoderSetPipeline) X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderDispatchWorkgroups) \
  X(ComputePassEncoderEnd) X(ComputePassEncoderRelease) \
  X(ShaderModuleRelease) X(BindGroupLayoutRelease) X(PipelineLayoutRelease) X(ComputePipelineRelease) \
  X(BindGroupRelease) X(QuerySetRelease)
// clang-format on

namespace texelrt::webgpu {

/// getApi().QueueSubmit is wgpuQueueSubmit, and so on.
struct Api {
#define TEXELRT_DECLARE(name) decltype(&wgpu##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TEXELRT_WGPU_FUNCTIONS(TEXELRT_DECLARE)                            // NOLINT(readability-identifier-naming)
#undef TEXELRT_DECLARE
};

/// The first call opens the library, and throws if it cannot.
const Api& getApi();

template <auto Release>
struct Releaser {
  template <class Object>
  void operator()(Object* object) const {
    const auto release = [object] { callWithAbortGuard([object] { (getApi().*Release)(object); }); };
    if (hasThreadRecoveredFromAbort()) {
      std::thread(release).join();
    } else {
      release();
    }
  }
};

#define TEXELRT_HANDLE(Name) \
  using Name##Handle = std::unique_ptr<std::remove_pointer_t<WGPU##Name>, Releaser<&Api::Name##Release>>
TEXELRT_HANDLE(Adapter);
TEXELRT_HANDLE(Device);
TEXELRT_HANDLE(Queue);
TEXELRT_HANDLE(Buffer);
TEXELRT_HANDLE(ShaderModule);
TEXELRT_HANDLE(BindGroupLayout);
TEXELRT_HANDLE(PipelineLayout);
TEXELRT_HANDLE(ComputePipeline);
TEXELRT_HANDLE(BindGroup);
TEXELRT_HANDLE(QuerySet);
TEXELRT_HANDLE(CommandEncoder);
TEXELRT_HANDLE(CommandBuffer);
TEXELRT_HANDLE(ComputePassEncoder);
#undef TEXELRT_HANDLE

inline WGPUStringView toWgpu(std::string_view text) { return {text.data(), text.size()}; }

inline std::string_view fromWgpu(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return text.length == WGPU_STRLEN ? std::string_view(text.data) : std::string_view(text.data, text.length);
}

}  // namespace texelrt::webgpu
