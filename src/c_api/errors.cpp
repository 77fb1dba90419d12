#include <array>
#include <cstdio>

#include "c_api/handles.h"

namespace texelrt::c_api {
namespace {

/// A fixed buffer, since recording that memory ran out must not allocate.
thread_local std::array<char, 4096> lastError{};

texelrt_status recordError(texelrt_status status, const char* message) {
  std::snprintf(lastError.data(), lastError.size(), "%s", message);
  return status;
}

texelrt_status getStatus(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Invalid: return TEXELRT_ERROR_INVALID;
    case ErrorKind::Unsupported: return TEXELRT_ERROR_UNSUPPORTED;
    case ErrorKind::Device: return TEXELRT_ERROR_DEVICE;
    case ErrorKind::Cancelled: return TEXELRT_ERROR_CANCELLED;
  }
  return TEXELRT_ERROR_INTERNAL;
}

}  // namespace

texelrt_status recordCurrentException() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return recordError(getStatus(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return recordError(TEXELRT_ERROR_DEVICE, "the host ran out of memory");
  } catch (const std::exception& error) {
    return recordError(TEXELRT_ERROR_INTERNAL, error.what());
  } catch (...) {
    return recordError(TEXELRT_ERROR_INTERNAL, "an exception of unknown type");
  }
}

}  // namespace texelrt::c_api

const char* texelrt_get_last_error() { return texelrt::c_api::lastError.data(); }

const char* texelrt_get_version() { return TEXELRT_VERSION; }
