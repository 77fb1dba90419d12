#pragma once

#include "texelrt/model.h"

namespace texelrt::model {

/// Model::load, for a path that is not an export.
Model loadOnnxFile(const std::string& path);

}  // namespace texelrt::model
