#pragma once

#include "cli/settings.h"
#include "texelrt/compare.h"

namespace texelrt::cli {

/// `specification` is a backend or an export's directory, then options that replace those of `settings`, as in
/// "gl,context=angle,fp16".
Side openSide(const std::string& specification, Settings settings);

}  // namespace texelrt::cli
