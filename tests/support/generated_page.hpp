// Keeps a generated page of the manual true.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <string>

#include "graft/io/file.hpp"

/// Fails unless docs/NAME holds `page`. With GRAFT_UPDATE_DOCS set, it writes the page first.
inline void check_generated_page(const std::string& name, const std::string& page) {
  const std::string path = GRAFT_SOURCE_DIR "/docs/" + name;
  if (std::getenv("GRAFT_UPDATE_DOCS") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    graft::OutputFile file(path);
    file.write(page);
    file.commit();
  }
  CHECK_MESSAGE(graft::MappedFile(path).text() == page, "run this test with GRAFT_UPDATE_DOCS=1");
}
