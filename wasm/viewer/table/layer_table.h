#pragma once

#include <memory>
#include <span>

#include "wasm/viewer/table/layer_columns.h"
#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// A row for each layer that the filter lets through. Columns that would be empty are left out.
std::unique_ptr<View> make_layer_table(const Scene& scene, std::span<const LayerColumn> columns);

}  // namespace quantscope::viewer
