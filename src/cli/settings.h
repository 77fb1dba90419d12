// The options that most commands share.
#pragma once

#include "cli/command.h"
#include "texelrt/difference.h"
#include "texelrt/session.h"

namespace texelrt::cli {

/// Which device to open and how to run on it.
class Settings {
 public:
  std::vector<Option> options();        ///< All of them.
  std::vector<Option> deviceOptions();  ///< For a command that runs no model.

  bool json() const { return json_; }
  std::vector<Backend> backends(std::vector<Backend> byDefault) const;
  DeviceOptions device(Backend backend) const;
  DeviceOptions device() const;                    ///< Refuses more than one backend.
  DeviceOptions device(const Model& model) const;  ///< The same, but an export's backend is the default.
  SessionOptions session() const;
  /// Under --fp16, a relative L2 error of 1e-2 unless the user set a tolerance.
  Tolerance widen(const Tolerance& tolerance) const;

 private:
  std::vector<std::string> backends_;
  std::string context_ = "auto";
  std::string api_ = "auto";
  std::string limits_ = "native";
  std::string adapter_;
  std::string cacheDir_;
  bool noCache_ = false;
  std::string packing_ = "auto";
  bool noFuse_ = false;
  SessionOptions session_;
  bool json_ = false;
};

std::vector<Option> toleranceOptions(Tolerance& tolerance);

}  // namespace texelrt::cli
