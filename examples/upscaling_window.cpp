// Shows the upscaling renderer in a window: upscaling_window demo/upscale2x.onnx [FRAMES]
// Hold the space bar to see the scene drawn at full size.
#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <cstdio>
#include <limits>
#include <string>

#include "upscaling_renderer.h"

namespace {

void runRenderLoop(GLFWwindow* window, const char* modelPath, long frameCount) {
  int width = 0;
  int height = 0;
  glfwGetFramebufferSize(window, &width, &height);
  const texelrt::Device device = texelrt::Device::adoptCurrentContext(glfwGetProcAddress);
  UpscalingRenderer renderer({texelrt::Model::load(modelPath), device}, width / 2 * 2, height / 2 * 2);

  for (long frame = 0; frame < frameCount && glfwWindowShouldClose(window) == GLFW_FALSE; ++frame) {
    const auto seconds = static_cast<float>(glfwGetTime());
    if (glfwGetKey(window, GLFW_KEY_SPACE) == GLFW_PRESS) {
      renderer.drawWithoutUpscaling(seconds, 0);
    } else {
      renderer.draw(seconds, 0);
    }
    glfwSwapBuffers(window);
    glfwPollEvents();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::fputs("usage: upscaling_window MODEL [FRAMES]\n", stderr);
    return 2;
  }
  glfwSetErrorCallback([](int /*code*/, const char* message) { std::fprintf(stderr, "%s\n", message); });
  if (glfwInit() == GLFW_FALSE) return 1;
  glfwWindowHint(GLFW_CLIENT_API, GLFW_OPENGL_ES_API);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
  GLFWwindow* window = glfwCreateWindow(640, 480, "Drawn at 320×240", nullptr, nullptr);
  if (window == nullptr) return 1;
  glfwMakeContextCurrent(window);
  runRenderLoop(window, argv[1], argc > 2 ? std::stol(argv[2]) : std::numeric_limits<long>::max());
  glfwTerminate();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
