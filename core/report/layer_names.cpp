#include "core/report/layer_names.h"

#include <algorithm>
#include <format>
#include <map>

#include "core/base/strings.h"

namespace quantscope::report {
namespace {

/// A longer prefix would leave no room for the name's end.
constexpr size_t kLongestPrefix = 12;

/// The places of the labels that are not unique, by their text.
std::vector<std::vector<size_t>> clashes_among(std::span<const std::string> labels) {
  std::map<std::string_view, std::vector<size_t>> places;
  for (size_t at = 0; at < labels.size(); ++at) places[labels[at]].push_back(at);
  std::vector<std::vector<size_t>> clashes;
  for (auto& [label, same] : places) {
    if (same.size() > 1) clashes.push_back(std::move(same));
  }
  return clashes;
}

/// The last part of the name's module path that not all of the others have in that place.
std::string telling_part(std::string_view name, std::span<const std::vector<std::string>> paths) {
  const std::vector<std::string> own = module_path(name);
  for (size_t back = 1; back <= own.size(); ++back) {
    const std::string& part = own[own.size() - back];
    const auto lacks_it = [&](const std::vector<std::string>& path) {
      return path.size() < back || path[path.size() - back] != part;
    };
    if (std::ranges::any_of(paths, lacks_it)) return part.size() <= kLongestPrefix ? part : "";
  }
  return "";
}

}  // namespace

std::vector<std::string> module_path(std::string_view name) {
  std::vector<std::string> path;
  for (const std::string_view part : split(name, '/')) {
    // PyTorch repeats the name of a list in those of its items.
    if (!path.empty() && part.starts_with(path.back() + ".")) path.pop_back();
    if (!part.empty()) path.emplace_back(part);
  }
  return path;
}

std::vector<std::string> distinct_labels(std::span<const std::string_view> names,
                                         const FitName& fit) {
  std::vector<std::string> labels;
  for (const std::string_view name : names) labels.push_back(fit("", name));
  for (const std::vector<size_t>& clash : clashes_among(labels)) {
    std::vector<std::vector<std::string>> paths;
    for (const size_t at : clash) paths.push_back(module_path(names[at]));
    for (const size_t at : clash) labels[at] = fit(telling_part(names[at], paths), names[at]);
  }
  for (const std::vector<size_t>& clash : clashes_among(labels)) {
    for (const size_t at : clash) labels[at] = fit(std::format("#{} ", at + 1), names[at]);
  }
  return labels;
}

}  // namespace quantscope::report
