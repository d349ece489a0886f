// The dumps of these tests hold every format, so `./dev fuzz` starts from them.

#pragma once

#include <cstdlib>
#include <format>
#include <fstream>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::dumps::dump_fixture {

/// In the form that tests/fuzz/parsers.cpp reads.
inline std::string as_seed(const Files& files, const std::string& path) {
  if (files.kind(path) == PathKind::file)
    return "\n@@@ " + path + "\n" + read_all(*files.open(path));
  std::string seed;
  for (const std::string& name : files.list(path)) seed += as_seed(files, join_path(path, name));
  return seed;
}

inline void keep_as_seed(const Files& files, const std::string& dump,
                         const std::vector<std::string>& side_files) {
  const char* folder = std::getenv("QUANTSCOPE_FUZZ_SEEDS");
  if (!folder) return;
  std::string seed = as_seed(files, dump.substr(0, dump.find_first_of("/#")));
  for (const std::string& path : side_files) seed += as_seed(files, path);
  std::ofstream(std::format("{}/test-{:x}", folder, std::hash<std::string>()(seed))) << seed;
}

}  // namespace quantscope::dumps::dump_fixture
