#pragma once

#include <string>

namespace texelrt::model {

/// The absolute path of the external data file `location`. A model is untrusted, so this throws if the file lies
/// outside the model's directory and outside the download cache that `modelPath` links into.
std::string resolveExternalData(const std::string& modelPath, const std::string& location);

}  // namespace texelrt::model
