// The rows of the options that several requests have.

#pragma once

#include "core/options/option.h"
#include "core/samples/data_options.h"

namespace quantscope::config {

// Every request in this folder is written as rows of the table.
using namespace options;

void add_random_inputs(Options& options, bool& is_allowed);
/// --task and --main-output.
void add_task(Options& options, std::string& task, std::vector<std::string>& main_outputs,
              std::string_view excludes = {});
void add_diagnosis(Options& options, bool& diagnose);
void add_target(Options& options, Group group, std::string& target, const std::string& purpose);
void add_fusion(Options& options, bool& fusion);
void add_side_files(Options& options, Group group, std::vector<std::string>& side_files);
void add_write_encodings(Options& options, std::string& path);

}  // namespace quantscope::config
