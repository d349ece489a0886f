#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/analysis/judging/verdict.h"

namespace quantscope::viewer {

enum class Page : uint8_t { layers, graph, samples, unmatched, changes };
enum class Tab : uint8_t { overview, channels, values, weights, details };
enum class ErrorView : uint8_t { isolated, accumulated };
enum class Severity : uint8_t { fine, doubtful, bad };

/// What addresses call them, in the order of the enumerators.
inline constexpr auto kPageNames =
    std::to_array<std::string_view>({"layers", "graph", "samples", "unmatched", "changes"});
inline constexpr auto kTabNames =
    std::to_array<std::string_view>({"overview", "channels", "values", "weights", "details"});
inline constexpr auto kErrorViewNames =
    std::to_array<std::string_view>({"isolated", "accumulated"});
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
  ErrorView error = ErrorView::isolated;
  std::optional<size_t> sample;   ///< or else the worst
  std::optional<size_t> channel;  ///< likewise

  /// False, and without effect, if there is no such key or the text does not suit it.
  bool set(std::string_view key, const std::string& text);
  /// As `set` takes them.
  std::map<std::string, std::string> texts() const;
};

}  // namespace quantscope::viewer
