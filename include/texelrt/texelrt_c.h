/* The C99 API. It mirrors the C++ one, whose headers describe the options in full.
 *
 * A function that can fail returns a status, and leaves a message for texelrt_get_last_error. It then sets each handle
 * that it would have returned to NULL. Handles may be released in any order, and releasing NULL does nothing.
 */
#ifndef TEXELRT_TEXELRT_C_H
#define TEXELRT_TEXELRT_C_H

/* NOLINTBEGIN(readability-identifier-naming): this is C. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors */

typedef enum texelrt_status {
  TEXELRT_OK,
  TEXELRT_ERROR_INVALID,     /* A damaged model, or a bad argument. The session stays usable. */
  TEXELRT_ERROR_UNSUPPORTED, /* A valid model that this library, or this device, cannot run. */
  TEXELRT_ERROR_DEVICE,      /* The device is missing or lost, or memory ran out. */
  TEXELRT_ERROR_CANCELLED,   /* The caller cancelled the work. The session stays usable. */
  TEXELRT_ERROR_INTERNAL     /* A fault of the library. */
} texelrt_status;

/* The message of this thread's latest failure, valid until its next one. Never NULL. */
const char* texelrt_get_last_error(void);
const char* texelrt_get_version(void);

/* Devices */

typedef struct texelrt_device texelrt_device;

/* The values are those of the command line, and NULL selects the default. */
typedef struct texelrt_device_options {
  const char* backend; /* "gl" (the default), "webgpu", "gl-compute", "cpu" or "auto". */
  const char* adapter;
  const char* context;
  const char* api;
  const char* limits;
  const char* cache_dir; /* "" keeps no compiled programs. */
} texelrt_device_options;

/* The strings live as long as the handle. */
typedef struct texelrt_device_info {
  const char* backend;
  const char* renderer;
  const char* version;
  const char* profile;
  bool is_software;
} texelrt_device_info;

/* Such as eglGetProcAddress or glfwGetProcAddress. */
typedef void (*(*texelrt_proc_loader)(const char* name))(void);

/* In both, `options` may be NULL. */
texelrt_status texelrt_device_open(const texelrt_device_options* options, texelrt_device** device);
/* Runs in the GL context that is current on this thread. It must be current in every later call on the device, its
 * sessions and their device tensors, releases included. Its state is left as it was found. */
texelrt_status texelrt_device_adopt_current_context(texelrt_proc_loader loader, const texelrt_device_options* options,
                                                    texelrt_device** device);
texelrt_status texelrt_device_get_info(const texelrt_device* device, texelrt_device_info* info);
void texelrt_device_release(texelrt_device* device);

/* Tensors */

typedef int32_t texelrt_data_type;
enum {
  TEXELRT_UNKNOWN_TYPE = -1,
  TEXELRT_FLOAT32,
  TEXELRT_FLOAT16,
  TEXELRT_FLOAT64,
  TEXELRT_INT8,
  TEXELRT_INT16,
  TEXELRT_INT32,
  TEXELRT_INT64,
  TEXELRT_UINT8,
  TEXELRT_UINT16,
  TEXELRT_UINT32,
  TEXELRT_UINT64,
  TEXELRT_BOOL,
  TEXELRT_BFLOAT16,
  TEXELRT_FLOAT8E4M3FN,
  TEXELRT_FLOAT8E4M3FNUZ,
  TEXELRT_FLOAT8E5M2,
  TEXELRT_FLOAT8E5M2FNUZ,
  TEXELRT_FLOAT8E8M0,
  /* An element of these types occupies the low bits of its own byte. */
  TEXELRT_FLOAT6E2M3,
  TEXELRT_FLOAT6E3M2,
  TEXELRT_FLOAT4E2M1,
  TEXELRT_INT4,
  TEXELRT_UINT4,
  TEXELRT_INT2,
  TEXELRT_UINT2
};

/* A dense row-major array, in host memory or on a device. */
typedef struct texelrt_tensor texelrt_tensor;

/* The pointers live as long as the handle. */
typedef struct texelrt_tensor_info {
  texelrt_data_type type;
  size_t rank;
  const int64_t* shape;
  size_t element_count;
  size_t byte_count;
  const void* data; /* NULL for a tensor on a device. */
} texelrt_tensor_info;

/* Copies `data`, whose `byte_count` must be the size of that type and shape. */
texelrt_status texelrt_tensor_create(texelrt_data_type type, const int64_t* shape, size_t rank, const void* data,
                                     size_t byte_count, texelrt_tensor** tensor);
/* The same without a copy. `data` is aligned for `type`, and may change between runs. */
texelrt_status texelrt_tensor_create_view(texelrt_data_type type, const int64_t* shape, size_t rank, const void* data,
                                          size_t byte_count, texelrt_tensor** tensor);
texelrt_status texelrt_tensor_get_info(const texelrt_tensor* tensor, texelrt_tensor_info* info);
/* Copies any tensor to a new one in host memory. */
texelrt_status texelrt_tensor_download(const texelrt_tensor* tensor, texelrt_tensor** host_tensor);
void texelrt_tensor_release(texelrt_tensor* tensor);

/* Textures */

enum { TEXELRT_FIT_STRETCH, TEXELRT_FIT_CROP, TEXELRT_FIT_LETTERBOX };
enum { TEXELRT_FILTER_AUTO, TEXELRT_FILTER_NEAREST, TEXELRT_FILTER_LINEAR, TEXELRT_FILTER_CUBIC };
enum { TEXELRT_MATRIX_BT601, TEXELRT_MATRIX_BT709, TEXELRT_MATRIX_BT2020 };

/* A GL_TEXTURE_2D of an adopted context, with the fields of texelrt::Texture in bindings.h. */
typedef struct texelrt_texture {
  uint32_t name;
  int width, height;
  int channels;
  int order[4];
  float mean[4], scale[4];
  bool flip_y, channels_last;
  struct {
    int x, y, width, height;
  } region;
  int fit; /* TEXELRT_FIT_* */
  int shorter_side, tensor_width, tensor_height;
  float padding[4];
  int filter; /* TEXELRT_FILTER_* */
  bool antialias;
  uint32_t chroma_name;
  int color_matrix; /* TEXELRT_MATRIX_* */
  bool full_range;
} texelrt_texture;

/* Gives every other field its default, which is not always zero. */
texelrt_texture texelrt_make_texture(uint32_t name, int width, int height);

/* Models */

typedef struct texelrt_model texelrt_model;

/* The pointers live as long as the model's handle. */
typedef struct texelrt_value_info {
  const char* name;
  texelrt_data_type type; /* TEXELRT_UNKNOWN_TYPE if it is not declared, or the value is not a tensor. */
  bool has_shape;
  size_t rank;
  const int64_t* shape; /* A dynamic dimension is -1. */
} texelrt_value_info;

texelrt_status texelrt_model_load(const char* path, texelrt_model** model);
texelrt_status texelrt_model_from_bytes(const void* bytes, size_t byte_count, texelrt_model** model);
/* Each returns an array of `*count` elements that lives as long as the handle. */
texelrt_status texelrt_model_get_inputs(const texelrt_model* model, const texelrt_value_info** inputs, size_t* count);
texelrt_status texelrt_model_get_outputs(const texelrt_model* model, const texelrt_value_info** outputs, size_t* count);
void texelrt_model_release(texelrt_model* model);

/* Sessions. Any thread may call one; calls take turns. */

typedef struct texelrt_session texelrt_session;

/* The sizes that the axes of an input take, inclusive. */
typedef struct texelrt_shape_range {
  const char* name;
  size_t rank;
  const int64_t* min;
  const int64_t* max; /* NULL stands for `min`. */
} texelrt_shape_range;

/* Zero and NULL select the defaults. */
typedef struct texelrt_session_options {
  bool fp16;
  bool fast_math;
  const char* packing;
  const char* like;
  const char* tuning;
  const texelrt_shape_range* shapes;
  size_t shape_count;
} texelrt_session_options;

/* Exactly one of `tensor` and `texture` is set. */
typedef struct texelrt_input {
  const char* name;
  const texelrt_tensor* tensor;
  const texelrt_texture* texture;
} texelrt_input;

typedef struct texelrt_output {
  const char* name;
  const texelrt_texture* texture; /* If set, the output is written there. */
  bool on_device;                 /* Otherwise it becomes `tensor`, on the device or in host memory. */
  texelrt_tensor* tensor;         /* Each run overwrites it with a new handle, which the caller releases. */
} texelrt_output;

/* `options` may be NULL. */
texelrt_status texelrt_session_create(const texelrt_model* model, const texelrt_device* device,
                                      const texelrt_session_options* options, texelrt_session** session);
/* Computes only the listed outputs. */
texelrt_status texelrt_session_run(texelrt_session* session, const texelrt_input* inputs, size_t input_count,
                                   texelrt_output* outputs, size_t output_count);
void texelrt_session_release(texelrt_session* session);

/* Cancellation and preparation */

/* Either function may be NULL. They are called on the calling thread. */
typedef struct texelrt_callbacks {
  bool (*should_cancel)(void* user_data);                /* Polled often. */
  void (*on_progress)(void* user_data, double fraction); /* Rises from 0 to 1; only in texelrt_session_prepare. */
  void* user_data;
} texelrt_callbacks;

texelrt_status texelrt_session_run_cancellable(texelrt_session* session, const texelrt_input* inputs,
                                               size_t input_count, texelrt_output* outputs, size_t output_count,
                                               const texelrt_callbacks* callbacks);

/* What to compile and allocate for: either `shapes`, or the arguments of an example run, which textures and device
 * tensors need. That run overwrites its output textures. Without `outputs`, every output goes to host memory. */
typedef struct texelrt_prepare_request {
  const texelrt_shape_range* shapes;
  size_t shape_count;
  const texelrt_input* inputs;
  size_t input_count;
  const texelrt_output* outputs;
  size_t output_count;
} texelrt_prepare_request;

typedef struct texelrt_preparation texelrt_preparation;

/* `request` and `callbacks` may be NULL. */
texelrt_status texelrt_session_prepare(texelrt_session* session, const texelrt_prepare_request* request,
                                       const texelrt_callbacks* callbacks);
/* The same on a background thread. Any later call of the session completes the preparation first. */
texelrt_status texelrt_session_prepare_async(texelrt_session* session, const texelrt_prepare_request* request,
                                             texelrt_preparation** preparation);
/* In an adopted context, call it once a frame: it makes the pending GL calls, and starts none after the budget. */
texelrt_status texelrt_preparation_advance(texelrt_preparation* preparation, uint32_t budget_microseconds,
                                           bool* is_complete);
texelrt_status texelrt_preparation_wait(texelrt_preparation* preparation);
/* Returns when the work has stopped. */
texelrt_status texelrt_preparation_cancel(texelrt_preparation* preparation);
texelrt_status texelrt_preparation_get_progress(const texelrt_preparation* preparation, double* fraction);
/* The work continues, and ends with the session. */
void texelrt_preparation_release(texelrt_preparation* preparation);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(readability-identifier-naming) */

#endif
