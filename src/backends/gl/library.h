// Shared libraries opened at run time.
#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>

#include "base/fail.h"

namespace texelrt::gl {

/// Never unloaded, because drivers leave threads and exit handlers running its code.
class Library {
 public:
  explicit Library(std::string path) : path_(std::move(path)), handle_(dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) failDevice("{}", dlerror());
  }

  template <class Function>
  Function findSymbol(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) failDevice("{} has no symbol {}", path_, name);
    return reinterpret_cast<Function>(address);
  }

 private:
  std::string path_;
  void* handle_;
};

}  // namespace texelrt::gl
