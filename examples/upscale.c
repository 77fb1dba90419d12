/* Upscales a gradient twice with the demo model, keeping the intermediate image on the device:
 *   cc -std=c99 examples/upscale.c $(pkg-config --cflags --libs texelrt) -o upscale
 *   ./upscale demo/upscale2x.onnx [BACKEND]
 */
#include <stdio.h>
#include <texelrt/texelrt_c.h>

enum { HEIGHT = 24, WIDTH = 32 };

static void print_centre(const texelrt_tensor_info* image) {
  const float* values = image->data;
  const long height = (long)image->shape[2], width = (long)image->shape[3];
  printf("%ldx%ld, with %.2f at the centre\n", width, height, values[height / 2 * width + width / 2]);
}

static texelrt_status upscale_gradient(texelrt_session* session) {
  static float pixels[3 * HEIGHT * WIDTH];
  const int64_t shape[] = {1, 3, HEIGHT, WIDTH};
  for (int i = 0; i < 3 * HEIGHT * WIDTH; ++i) pixels[i] = (float)(i % WIDTH) / (WIDTH - 1);

  texelrt_tensor* gradient = NULL;
  texelrt_output doubled = {.name = "upscaled", .on_device = true};
  texelrt_output quadrupled = {.name = "upscaled"};
  texelrt_tensor_info image;

  texelrt_status status = texelrt_tensor_create_view(TEXELRT_FLOAT32, shape, 4, pixels, sizeof pixels, &gradient);
  if (!status) status = texelrt_session_run(session, &(texelrt_input){"picture", gradient, NULL}, 1, &doubled, 1);
  if (!status)
    status = texelrt_session_run(session, &(texelrt_input){"picture", doubled.tensor, NULL}, 1, &quadrupled, 1);
  if (!status) status = texelrt_tensor_get_info(quadrupled.tensor, &image);
  if (!status) print_centre(&image);

  texelrt_tensor_release(quadrupled.tensor);
  texelrt_tensor_release(doubled.tensor);
  texelrt_tensor_release(gradient);
  return status;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("usage: upscale MODEL [BACKEND]\n", stderr);
    return 2;
  }
  const texelrt_device_options options = {.backend = argc > 2 ? argv[2] : NULL};
  texelrt_model* model = NULL;
  texelrt_device* device = NULL;
  texelrt_session* session = NULL;

  texelrt_status status = texelrt_model_load(argv[1], &model);
  if (!status) status = texelrt_device_open(&options, &device);
  if (!status) status = texelrt_session_create(model, device, NULL, &session);
  if (!status) status = upscale_gradient(session);
  if (status) fprintf(stderr, "%s\n", texelrt_get_last_error());

  texelrt_session_release(session);
  texelrt_device_release(device);
  texelrt_model_release(model);
  return status == TEXELRT_OK ? 0 : status == TEXELRT_ERROR_DEVICE ? 3 : 2;
}
