#pragma once

#include <functional>

#include "provider/api.h"

namespace texelrt::ort {

using Partition = std::vector<const OrtNode*>;

/// Groups the supported nodes of `graph` into few partitions, so that no path leaves a partition and enters it again.
std::vector<Partition> partitionGraph(Ort::ConstGraph graph, const std::function<bool(Ort::ConstNode)>& isSupported);

}  // namespace texelrt::ort
