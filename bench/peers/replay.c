// Replays a peer's recorded GL calls on the first EGL device, with no browser in the way.
//
//   cc -w -DTRACE='"trace.c"' replay.c -o replay -lEGL -lGLESv2 -lm && ./replay [SECONDS [trace.c.data READBACK_FILE]]
//
// It times frames for SECONDS, and at least three of them; with 0 it runs a single frame.
// Without the data file the tensors are small random numbers: the work is the same, but not the result.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static char* data;
static float* output;
static size_t output_bytes;

static void* readback(size_t bytes) {
  output_bytes = bytes;
  return output = realloc(output, bytes);
}

#include TRACE

static void require_success(int ok, const char* operation) {
  if (ok) return;
  fprintf(stderr, "replay: %s failed\n", operation);
  exit(1);
}

static double get_time_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static int compare_doubles(const void* a, const void* b) {
  return (*(double*)a > *(double*)b) - (*(double*)a < *(double*)b);
}

static void open_context(void) {
  EGLDeviceEXT device;
  EGLint count = 0;
  ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
  require_success(count == 1, "finding an EGL device");
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
  require_success(eglInitialize(display, NULL, NULL), "eglInitialize");
  EGLContext context = eglCreateContext(display, NULL, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
  require_success(context && eglMakeCurrent(display, NULL, NULL, context), "creating a GLES 3 context");
}

int main(int argc, char** argv) {
  open_context();
  data = malloc(data_bytes);
  double budget_ms = argc > 1 ? atof(argv[1]) * 1e3 : 2000;
  if (argc > 3) {
    FILE* file = fopen(argv[2], "rb");
    require_success(file && fread(data, 1, data_bytes, file) == data_bytes, "reading the data file");
  } else {
    for (size_t i = 0; i < data_bytes / sizeof(float); ++i) ((float*)data)[i] = (drand48() - 0.5) * 0.1;
  }
  setup();
  while (glGetError()) continue;  // the peers probe for formats that may be missing
  enum { kMaxRuns = 1001 };
  double times[kMaxRuns], start_ms = get_time_ms();
  int runs = 0;
  while (runs < (budget_ms > 0 ? 3 : 1) || (runs < kMaxRuns && get_time_ms() - start_ms < budget_ms)) {
    double start = get_time_ms();
    frame();
    times[runs++] = get_time_ms() - start;
  }
  require_success(glGetError() == GL_NO_ERROR, "the recorded frame");
  qsort(times, runs, sizeof *times, compare_doubles);
  if (argc > 3) {
    FILE* file = fopen(argv[3], "wb");
    require_success(file && fwrite(output, 1, output_bytes, file) == output_bytes && fclose(file) == 0,
                    "saving the readback");
  }
  printf("{\"renderer\":\"%s\",\"medianMs\":%.3f,\"runs\":%d}\n", glGetString(GL_RENDERER), times[runs / 2], runs);
}
