// Text shared by the terminal output and the HTML report.
#pragma once

#include <array>

#include "texelrt/compare.h"

namespace texelrt::parity {

using TableRow = std::array<std::string, 10>;

TableRow makeTableHeader();
TableRow makeTableRow(const Comparison& comparison, const TensorComparison& tensor);

std::string describeFinding(const Finding& finding);

}  // namespace texelrt::parity
