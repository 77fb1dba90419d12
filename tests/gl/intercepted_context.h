// A fixture whose devices see another GPU's renderer name, and call the test's replacements of GL functions.
#pragma once

#include <map>
#include <optional>

#include "backends/gl/api.h"
#include "gl/support.h"
#include "texelrt/testing.h"

namespace texelrt::gl {

class InterceptedContext : public test::OffscreenTest {
 protected:
  explicit InterceptedContext(const DeviceOptions& options = {}) : OffscreenTest(16, 16, options) {
    realApi.emplace(realLoader = procLoader());
    replacements.clear();
    replaceFunction(
        "glGetString", +[](GLenum name) {
          return name == GL_RENDERER ? reinterpret_cast<const GLubyte*>(renderer) : realApi->GetString(name);
        });
    replaceFunction("glDrawArrays", drawAndFinish);
  }

  template <class Function>
  static void replaceFunction(std::string_view name, Function* replacement) {
    replacements[name] = reinterpret_cast<GLADapiproc>(replacement);
  }

  /// Under another name, the device does not know that a software renderer needs glFinish before a readback.
  static void drawAndFinish(GLenum mode, GLint first, GLsizei count) {
    realApi->DrawArrays(mode, first, count);
    realApi->Finish();
  }

  static Device adoptAs(const char* rendererName, DeviceOptions options = {}) {
    renderer = rendererName;
    options.cacheDir = "";
    return Device::adoptCurrentContext(
        [](const char* name) { return replacements.contains(name) ? replacements.at(name) : realLoader(name); },
        options);
  }

  static inline std::optional<Api> realApi;

 private:
  static inline Device::ProcLoader realLoader = nullptr;
  static inline const char* renderer = nullptr;
  static inline std::map<std::string_view, GLADapiproc> replacements;
};

}  // namespace texelrt::gl
