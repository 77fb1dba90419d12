// The operator families of this directory, each defined in the file of the same name.
#pragma once

#include "ops/table.h"

namespace texelrt::ops {

Family getMatMulFamily();
Family getEinsumFamily();
Family getConvFamily();
Family getConvTransposeFamily();
Family getPoolFamily();
Family getNormalizationFamily();
Family getSoftmaxFamily();
Family getResizeFamily();
Family getSamplingFamily();
Family getRegionFamily();
Family getAttentionFamily();
Family getStatefulFamily();
Family getRecurrentFamily();
Family getQuantizationFamily();
Family getIntegerProductFamily();
Family getQLinearFamily();
Family getBlockQuantizationFamily();
Family getFourierFamily();
Family getSpectrogramFamily();
Family getSortFamily();
Family getCumulativeFamily();
Family getScatterFamily();
Family getDetectionFamily();

}  // namespace texelrt::ops
