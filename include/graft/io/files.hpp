// Several files that are written together, so that a failure leaves all the earlier ones whole.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <system_error>

#include "graft/io/file.hpp"

namespace graft::detail {

inline void make_folder(const std::string& path) {
  std::error_code problem;
  std::filesystem::create_directories(path, problem);
  require(!problem, path, ": cannot create the folder: ", problem.message());
}

class OutputFiles {
 public:
  virtual ~OutputFiles() = default;

  [[nodiscard]] std::size_t size() const { return files_.size(); }

  virtual OutputFile& open(const std::string& path) { return files_.emplace_back(path); }

  /// No file is replaced until all are written.
  void commit() {
    for (OutputFile& file : files_) {
      file.close();
    }
    for (OutputFile& file : files_) {
      file.commit();
    }
  }

  /// Removes what was not committed.
  void clear() { files_.clear(); }

 private:
  std::deque<OutputFile> files_;
};

}  // namespace graft::detail
