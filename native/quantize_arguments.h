#pragma once

#include "native/flags.h"

// The flags of the commands that make a quantized model.

namespace quantscope {

void add_random_inputs_flag(CLI::App& app, bool& is_allowed);

CLI::App& add_quantize(CLI::App& app, QuantizeArguments& arguments);
/// Checks what depends on several flags. Throws InputError.
void settle(QuantizeArguments& arguments, const CLI::App& quantize);

CLI::App& add_tune(CLI::App& app, TuneArguments& arguments);
CLI::App& add_init(CLI::App& app, InitArguments& arguments);

}  // namespace quantscope
