#pragma once

#include "ops/table.h"

namespace texelrt::ops {

Family getArithmeticFamily();
Family getLogicFamily();
Family getActivationFamily();
Family getShapeFamily();
Family getGeneratorFamily();
Family getMovementFamily();
Family getPadFamily();
Family getGatherFamily();
Family getSelectionFamily();
Family getReductionFamily();
Family getControlFlowFamily();
Family getSequenceFamily();
Family getRandomFamily();
Family getPackingFamily();
Family getGgufFamily();
Family getLegacyFamily();
Family getInterfaceFamily();

}  // namespace texelrt::ops
