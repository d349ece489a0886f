// What the command line says about itself.

#pragma once

#include <CLI/CLI.hpp>

#include <memory>

#include "core/base/error.h"

namespace quantscope::native {

std::shared_ptr<CLI::FormatterBase> help_formatter();
InputError bad_usage(const CLI::App& app, const CLI::ParseError& error);

}  // namespace quantscope::native
