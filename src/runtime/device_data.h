// What a DeviceTensor holds.
#pragma once

#include "runtime/transfer.h"

namespace texelrt::runtime {

struct DeviceData {
  DeviceData() = default;
  DeviceData(const DeviceData&) = delete;
  DeviceData& operator=(const DeviceData&) = delete;
  ~DeviceData();

  DataType type = DataType::Float32;
  Shape shape;
  std::optional<Tensor> onHost;  ///< A result that the host computed is not uploaded until a pass consumes it.

  std::shared_ptr<device::Device> device;
  texture::Layout layout;
  StorageParts parts;
  ir::Range range;
};

}  // namespace texelrt::runtime
