#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/config/dump_request.h"
#include "core/io/archives/zip.h"

namespace quantscope::jobs {

struct WrittenFile {
  std::string path;
  std::string tensor;  ///< the model's; empty for a side file
  uint64_t bytes = 0;
};

struct WrittenDump {
  std::vector<std::string> samples;  ///< by name
  std::vector<WrittenFile> files;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// Stores a file under its path within the dump. Threads may call it at once.
using FileSink = std::function<void(const NamedBytes& file)>;

/// Hands each file to `sink` as soon as its tensor is computed. Throws InputError for a bad request
/// or file, and Cancelled if the host stops it.
WrittenDump run_dump(const config::DumpRequest& request, const Host& host, const FileSink& sink);

std::string to_json(const WrittenDump& dump);

}  // namespace quantscope::jobs
