#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/analysis/judging/verdict.h"

namespace quantscope::viewer {

enum class Page : uint8_t { layers, graph, samples, unmatched, changes, blocks };
enum class Tab : uint8_t { overview, channels, values, weights, details };
enum class ErrorView : uint8_t { isolated, accumulated };
/// Which layers the graph shows as one node: none, a block's, or a module's at some depth.
enum class Folding : uint8_t { none, blocks, top_modules, modules, inner_modules };
enum class Severity : uint8_t { fine, doubtful, bad };

/// What addresses call them, in the order of the enumerators.
inline constexpr auto kPageNames = std::to_array<std::string_view>(
    {"layers", "graph", "samples", "unmatched", "changes", "blocks"});
inline constexpr auto kTabNames =
    std::to_array<std::string_view>({"overview", "channels", "values", "weights", "details"});
inline constexpr auto kErrorViewNames =
    std::to_array<std::string_view>({"isolated", "accumulated"});
inline constexpr auto kFoldingNames =
    std::to_array<std::string_view>({"none", "blocks", "1", "2", "3"});
inline constexpr auto kSeverityNames = std::to_array<std::string_view>({"any", "doubtful", "bad"});

/// Which layers are of interest.
struct Filter {
  std::string search;  ///< words, each of which must be in one of its names
  std::string op_type;
  Severity least_severity = Severity::fine;
  double bad_db = kDivergentSqnrDb;
  double doubtful_db = kFineSqnrDb;

  bool operator==(const Filter&) const = default;
};

/// All that the user has chosen besides the layer. The page keeps it in its address.
struct Settings {
  Page page = Page::layers;
  Tab tab = Tab::overview;
  Filter filter;
  std::string metric;  ///< the key of the one that colours the graph
  Folding folding = Folding::none;
  ErrorView error = ErrorView::isolated;
  std::optional<size_t> sample;   ///< or else the worst
  std::optional<size_t> channel;  ///< likewise

  /// False, and without effect, if there is no such key or the text does not suit it.
  bool set(std::string_view key, const std::string& text);
  /// As `set` takes them.
  std::map<std::string, std::string> texts() const;
};

}  // namespace quantscope::viewer
