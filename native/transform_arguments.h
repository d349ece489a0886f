#pragma once

#include "native/flags.h"

namespace quantscope {

CLI::App& add_transform(CLI::App& app, TransformArguments& arguments);

}  // namespace quantscope
