// The zip archive around an exported program and its weights.
#pragma once

#include "import/common/zip_archive.h"
#include "import/pytorch/program.h"
#include "ir/tensor.h"

namespace firn::pytorch {

class Archive {
 public:
  explicit Archive(const Path& path);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] Tensor read(const StoredTensor& tensor) const;

 private:
  ZipArchive zip_;
  Program program_;
  std::map<std::string, Storage> storages_;  // with the whole names of their files
};

}  // namespace firn::pytorch
