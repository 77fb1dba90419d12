// Labelling a shader's source with the pass and the nodes that it computes.
#pragma once

#include <span>
#include <string>

namespace texelrt::shader {

/// `source` with comment lines at its top, after any #version directive. Node names come from a model, so only
/// characters that can neither end nor continue a comment are kept.
std::string addHeaderComment(std::string source, std::string_view title, std::span<const std::string> nodeNames);

}  // namespace texelrt::shader
