#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

#include "native/arguments.h"

// Groups of flags, for the commands that take them.

namespace quantscope {

inline constexpr auto kMsprobeGroup = "msprobe's spellings";

CLI::App& add_command(CLI::App& app, const char* name, const char* summary, const char* examples);

/// Each use takes one value, so that paths may come after it.
CLI::Option* add_repeatable(CLI::App& app, const std::string& name,
                            std::vector<std::string>& values, const std::string& value_name,
                            const std::string& help);

/// A flag that turns the setting off.
void add_off_flag(CLI::App& app, const std::string& name, bool& setting, const std::string& help);
void add_main_output_flag(CLI::App& app, std::vector<std::string>& outputs);
void add_task_flag(CLI::App& app, std::string& task);

void add_data_flags(CLI::App& app, DataOptions& data, InputArguments& inputs);
CLI::Option* add_labels_flag(CLI::App& app, DataOptions& data);
void add_side_file_flag(CLI::App& app, std::vector<std::string>& side_files);
/// --json and --quiet.
void add_output_flags(CLI::App& app, CommonArguments& common);
void add_gate_flag(CLI::App& app, CommonArguments& common);
/// All those, and the flags of a command whose result is an analysis.
void add_analysis_flags(CLI::App& app, CommonArguments& common);
/// Throws InputError for those of them that would have no effect.
void check_analysis_flags(const CommonArguments& common, bool writes_files);
void add_target_flag(CLI::App& app, std::string& target, const std::string& purpose);
CLI::Option* add_shard_flag(CLI::App& app, std::optional<std::string>& shard);
void add_diagnosis_flag(CLI::App& app, bool& diagnose);
void add_write_encodings_flag(CLI::App& app, std::string& path);
/// --threads and --memory. A command that runs no model keeps within any.
void add_limit_flags(CLI::App& app, CommonArguments& common);
/// Those, and which runtime runs models.
void add_runtime_flags(CLI::App& app, CommonArguments& common);
/// Those, and how it runs them.
void add_running_flags(CLI::App& app, CommonArguments& common, bool& fusion);
void add_provider_flags(CLI::App& app, CommonArguments& common);
void add_device_flags(CLI::App& app, DeviceArguments& device);

}  // namespace quantscope
