#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope {

/// A sortable row for each layer. Up, down, Page Up, Page Down, Home and End move in its order.
std::unique_ptr<View> make_layer_table(const Analysis& analysis);

}  // namespace quantscope
