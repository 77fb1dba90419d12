#include "ops/nn/families.h"

namespace texelrt::ops {

std::vector<Family> getNetworkFamilies() {
  return {getMatMulFamily(),
          getEinsumFamily(),
          getConvFamily(),
          getConvTransposeFamily(),
          getPoolFamily(),
          getNormalizationFamily(),
          getSoftmaxFamily(),
          getResizeFamily(),
          getSamplingFamily(),
          getRegionFamily(),
          getAttentionFamily(),
          getStatefulFamily(),
          getRecurrentFamily(),
          getQuantizationFamily(),
          getIntegerProductFamily(),
          getQLinearFamily(),
          getBlockQuantizationFamily(),
          getFourierFamily(),
          getSpectrogramFamily(),
          getSortFamily(),
          getCumulativeFamily(),
          getScatterFamily(),
          getDetectionFamily()};
}

}  // namespace texelrt::ops
