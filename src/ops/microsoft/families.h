// The operator families of ONNX Runtime's domain com.microsoft, each defined in the file of the same name.
#pragma once

#include "ops/table.h"

namespace texelrt::ops {

Family getFusedOperatorFamily();
Family getFusedNormalizationFamily();
Family getMultiHeadAttentionFamily();
Family getGroupQueryAttentionFamily();
Family getQuantizedLstmFamily();

}  // namespace texelrt::ops
