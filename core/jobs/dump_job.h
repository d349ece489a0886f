#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/io/zip.h"
#include "core/samples/data_options.h"

namespace quantscope::jobs {

/// `quantscope dump`, with each flag as the user wrote it.
struct DumpRequest {
  std::string model;
  std::string format = "npy";  ///< or "dnndk", "msprobe"
  DataOptions data;
  bool fusion = false;
  std::string target;
  uint64_t time = 0;  ///< now, in microseconds since 1970: msprobe's file names hold it
};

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
WrittenDump run_dump(const DumpRequest& request, const Host& host, const FileSink& sink);

std::string to_json(const WrittenDump& dump);

}  // namespace quantscope::jobs
