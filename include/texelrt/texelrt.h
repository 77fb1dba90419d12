// Runs ONNX models on OpenGL ES 3.0 fragment shaders and on WebGPU. This header brings in the whole API.
#pragma once

#include "texelrt/bindings.h"
#include "texelrt/choices.h"
#include "texelrt/compare.h"
#include "texelrt/device.h"
#include "texelrt/difference.h"
#include "texelrt/error.h"
#include "texelrt/export.h"
#include "texelrt/host_value.h"
#include "texelrt/io.h"
#include "texelrt/model.h"
#include "texelrt/picture.h"
#include "texelrt/preparation.h"
#include "texelrt/session.h"
#include "texelrt/tensor.h"
#include "texelrt/test_support.h"
#include "texelrt/tuning.h"
