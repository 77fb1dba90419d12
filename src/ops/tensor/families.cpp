#include "ops/tensor/families.h"

namespace texelrt::ops {

std::vector<Family> getTensorFamilies() {
  return {getArithmeticFamily(), getLogicFamily(),     getActivationFamily(),  getShapeFamily(),
          getGeneratorFamily(),  getMovementFamily(),  getPadFamily(),         getGatherFamily(),
          getSelectionFamily(),  getReductionFamily(), getControlFlowFamily(), getSequenceFamily(),
          getRandomFamily(),     getPackingFamily(),   getGgufFamily(),        getLegacyFamily(),
          getInterfaceFamily()};
}

}  // namespace texelrt::ops
