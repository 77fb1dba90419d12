#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace texelrt::test {

class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& getPath() const { return path_; }
  std::vector<std::filesystem::path> listFiles() const { return {std::filesystem::directory_iterator(path_), {}}; }

 private:
  std::string path_ = ::testing::TempDir() + "texelrt-XXXXXX";
};

}  // namespace texelrt::test
