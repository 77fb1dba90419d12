#include "model/external_data.h"

#include "base/fail.h"
#include "base/file.h"

namespace texelrt::model {

std::string resolveExternalData(const std::string& modelPath, const std::string& location) {
  namespace fs = std::filesystem;
  const fs::path relative = fs::path(location).lexically_normal();
  if (!relative.empty() && !relative.has_root_path() && *relative.begin() != ".." && !location.contains('\0')) {
    const std::vector<fs::path> modelLinks = followLinks(modelPath);
    const fs::path file = resolvePath(modelLinks.front().parent_path() / relative);
    for (const fs::path& link : modelLinks) {
      // A download cache links the model and its data into one store, so each link's directory is the model's too.
      const fs::path directory = link.parent_path();
      if (isWithinDirectory(file, directory)) return file.string();
      // huggingface_hub links some entries of CACHE/REPOSITORY/blobs on to CACHE/blobs. That path is not resolved, so
      // that a link named "blobs" cannot admit another directory.
      const bool isRepositoryStore = link != modelLinks.front() && directory.filename() == "blobs";
      if (isRepositoryStore && isWithinDirectory(file, directory.parent_path().parent_path() / "blobs")) {
        return file.string();
      }
    }
  }
  failInvalid("external data location '{}' is outside the model's directory", location);
}

}  // namespace texelrt::model
