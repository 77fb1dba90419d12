#include "runtime/device_data.h"

#include <utility>

#include "backends/process_exit.h"

namespace texelrt {

runtime::DeviceData::~DeviceData() {
  if (parts.empty()) return;
  if (device::mustAbandonObjects(device->info().backend)) {
    device::abandon(std::move(parts));
    return;
  }
  const device::DeviceLock lock(*device);
  parts.clear();
}

DataType DeviceTensor::type() const { return data_->type; }
const Shape& DeviceTensor::shape() const { return data_->shape; }

Tensor DeviceTensor::download() const {
  if (data_->onHost) return data_->onHost->clone();
  const device::DeviceLock lock(*data_->device);
  return runtime::downloadTensor(*data_->device, data_->layout, data_->parts, data_->type, data_->shape)
      .cast(data_->type);
}

}  // namespace texelrt
