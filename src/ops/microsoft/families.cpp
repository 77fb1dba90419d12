#include "ops/microsoft/families.h"

namespace texelrt::ops {

std::vector<Family> getMicrosoftFamilies() {
  return {getFusedOperatorFamily(), getFusedNormalizationFamily(), getMultiHeadAttentionFamily(),
          getGroupQueryAttentionFamily(), getQuantizedLstmFamily()};
}

}  // namespace texelrt::ops
