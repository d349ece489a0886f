// For other tools' settings that go by the order of a model's inputs. These throw InputError.

#pragma once

#include <string>
#include <vector>

#include "core/samples/inputs.h"

namespace quantscope::config {

std::vector<InputSpec> model_inputs(const Files& files, const std::string& path);

/// The values of --data for msprobe's --input_data: "a.bin,b.npy", a path for each input in turn.
std::vector<std::string> data_in_input_order(const Files& files, Inputs inputs,
                                             const std::string& list);

/// Unless `list` is empty, sets those values for the inputs of the model at `path`.
void apply_input_data(const Files& files, const std::string& path, const std::string& list,
                      DataOptions& data);

}  // namespace quantscope::config
