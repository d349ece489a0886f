#pragma once

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/config/quantize_request.h"

namespace quantscope::config {

/// An input whose files a Python function turns into tensors. Only a host with Python can serve it.
struct ScriptedInput {
  std::string input;
  std::string script;
  std::string function;
  std::vector<std::string> files;
  size_t batch = 1;
  std::string settings;  ///< JSON: the function's second argument
};

struct XslimConfig {
  QuantizeRequest request;  ///< without its `output`, and without the scripted inputs' data
  std::string output_folder;
  std::string output_prefix;  ///< empty if the file names none
  std::vector<ScriptedInput> scripted;
};

/// Fills in what `flags` leaves open from an XSlim JSON config. Throws InputError.
XslimConfig read_xslim_config(const Files& files, const std::string& path, QuantizeRequest flags);

/// The inverse, for a request without regions, passes or saved statistics.
std::string write_config(const QuantizeRequest& request);

}  // namespace quantscope::config
