// How the names that exporters give to layers are searched, grouped and shortened.

#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope::report {

/// The PyTorch modules that a name passes through, and then its last part:
/// "/features/features.1/conv/Conv" gives "features.1", "conv" and "Conv".
std::vector<std::string> module_path(std::string_view name);

/// Returns the prefix, followed by as much of the name as there is room for.
using FitName = std::function<std::string(std::string_view prefix, std::string_view name)>;

/// A label for each name. Those that would be cut to the same text start with the part in which
/// they differ, or else with their number, from 1.
std::vector<std::string> distinct_labels(std::span<const std::string_view> names,
                                         const FitName& fit);

}  // namespace quantscope::report
