// The files in the folder of a plan, and the care with which a plan's word for one is taken.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "graft/io/file.hpp"
#include "graft/io/json/parser.hpp"

namespace graft::detail::plan_file {

inline constexpr std::string_view format = "graft-plan";
inline constexpr int version = 1;
inline constexpr std::string_view plan_name = "plan.json";
/// MLIR text, with another suffix so that `*.mlir` finds only parts.
inline constexpr std::string_view source_name = "source.mlir.txt";
/// As TFLite's target-aware conversion calls the host.
inline constexpr std::string_view host_device = "CPU";

inline std::string part_name(std::size_t index, bool is_lowered) {
  return str("part", index, is_lowered ? ".tosa" : ".mlir");
}

inline std::string path_in(const std::string& folder, std::string_view name) {
  return str(folder, folder.ends_with('/') ? "" : "/", name);
}

/// A SavedModel's folder stays one, whatever else lies in it.
inline bool is_folder(const std::string& path) {
  const auto has = [&](std::string_view name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path_in(path, name), ignored);
  };
  return !path.empty() && has(plan_name) && !has("saved_model.pb") && !has("saved_model.pbtxt");
}

/// A folder whose plan is JSON of a version that graft reads.
class Folder {
 public:
  explicit Folder(const std::string& path)
      : path_(path),
        plan_(json::parse(MappedFile(path_in(path, plan_name)).text(), path_in(path, plan_name))) {
    if (const json::Node& given = plan_.field("format"); given.text() != format) {
      given.refuse(str("expected ", quote(format)));
    }
    if (const json::Node& given = plan_.field("version"); given.number<std::int64_t>() != version) {
      given.refuse(str("this graft reads only plans of version ", version), Error::Kind::unsupported);
    }
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const json::Node& plan() const { return plan_; }

  /// The path of a file that the plan names. It must be a regular one in this very folder.
  [[nodiscard]] std::string file(const json::Node& name) const {
    namespace fs = std::filesystem;
    if (name.text().find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      name.refuse("a plan may name only files in its own folder, with no path");
    }
    std::string path = path_in(path_, name.text());
    std::error_code problem;
    if (!fs::is_regular_file(path, problem)) {
      name.refuse(str("the folder has no file ", quote(name.text())));
    }
    if (!fs::equivalent(fs::canonical(path, problem).parent_path(), path_, problem)) {
      name.refuse(str(quote(name.text()), " is a link that leaves the folder"));
    }
    return path;
  }

  /// The path of the whole model.
  [[nodiscard]] std::string source() const { return file(plan_.field("source")); }

 private:
  std::string path_;
  json::Node plan_;
};

/// The names of the parts that graft wrote with the plan in a folder. None if it has no sound plan.
inline std::vector<std::string> written_parts(const std::string& path) {
  std::vector<std::string> names;
  if (!is_folder(path)) {
    return names;
  }
  try {
    const Folder folder(path);
    for (const json::Node& part : folder.plan().field("parts").items()) {
      const std::string& name = part.field("file").text();
      require(name == part_name(names.size(), name.ends_with(".tosa")), "another program named it");
      names.push_back(name);
    }
    return names;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace graft::detail::plan_file
