// Runs an image-to-image model: run_model demo/upscale2x.onnx demo/picture.png upscaled.png
#include <texelrt/picture.h>
#include <texelrt/texelrt.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: run_model MODEL IMAGE RESULT.png\n", stderr);
    return 2;
  }
  texelrt::Session session(argv[1]);
  const texelrt::ValueInfo& input = session.model().inputs().at(0);
  const texelrt::Tensor image = texelrt::pictureToTensor(texelrt::readPicture(argv[2]), input);

  const texelrt::Tensor result = session.run({{input.name, image}}).front();

  texelrt::writePicture(argv[3], texelrt::tensorToPicture(result));
  std::printf("%s -> %s on %s\n", texelrt::toString(image.shape()).c_str(), texelrt::toString(result.shape()).c_str(),
              session.device().info().renderer.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
