#include "core/remedies/amendments.h"

#include <array>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope {
namespace {

/// In the order of the enum.
constexpr auto kNames = std::to_array<std::string_view>(
    {"activation", "equalize", "ranges", "minmax", "weights", "per-channel", "8-bit", "7-bit",
     "biases", "round", "16-bit", "float", "settle"});

std::vector<size_t> sites_called(std::string_view name, const Specimen& specimen) {
  const std::vector<Site>& sites = specimen.sites;
  const auto matching = [&](std::string Site::* member) {
    std::vector<size_t> found;
    for (size_t site = 0; site < sites.size(); ++site) {
      if (sites[site].*member == name) found.push_back(site);
    }
    return found;
  };
  for (const auto member : {&Site::name, &Site::node, &Site::op_type}) {
    if (std::vector<size_t> found = matching(member); !found.empty()) return found;
  }
  const auto own = specimen.site_of.find(name);
  return own == specimen.site_of.end() ? std::vector<size_t>() : std::vector{own->second};
}

}  // namespace

std::string_view name_of(Treatment treatment) { return kNames[static_cast<size_t>(treatment)]; }

bool needs_data(Treatment treatment) {
  using enum Treatment;
  return treatment == equalization || treatment == ranges || treatment == min_max ||
         treatment == biases || treatment == rounding;
}

bool Amendments::has_any(Treatment treatment) const {
  const auto first = lower_bound({treatment, 0});
  return first != end() && first->treatment == treatment;
}

void Amendments::add(Treatment treatment, std::span<const size_t> sites) {
  for (const size_t site : sites) insert({treatment, site});
}

Treatment treatment_in(const std::string& word) {
  const auto found = std::ranges::find(kNames, word.substr(0, word.find('=')));
  if (found == kNames.end()) {
    throw InputError("--remedy " + word, "there is no such remedy",
                     "Use " + join(std::vector<std::string>(kNames.begin(), kNames.end())));
  }
  const auto treatment = static_cast<Treatment>(found - kNames.begin());
  if (treatment == Treatment::settling && word != *found) {
    throw InputError("--remedy " + word, "a target takes the model as a whole", "Name no layer");
  }
  return treatment;
}

Amendments parse_amendments(std::span<const std::string> words, const Specimen& specimen) {
  Amendments amendments;
  for (const std::string& word : words) {
    const Treatment treatment = treatment_in(word);
    if (word == name_of(treatment)) {
      amendments.insert({treatment});
      continue;
    }
    const std::string layer = word.substr(word.find('=') + 1);
    const std::vector<size_t> sites = sites_called(layer, specimen);
    if (sites.empty()) {
      std::vector<std::string> known;
      for (const Site& site : specimen.sites)
        known.insert(known.end(), {site.name, site.node, site.op_type});
      throw InputError("--remedy " + word, "the model has no such layer or operator",
                       std::format("The nearest is '{}'", closest_word(layer, known)));
    }
    amendments.add(treatment, sites);
  }
  return amendments;
}

std::vector<std::string> words_for(const Amendments& amendments, const Specimen& specimen) {
  constexpr size_t kFewestToShorten = 3;
  std::vector<std::string> words;
  for (const auto [treatment, site] : amendments) {
    std::string word(name_of(treatment));
    if (site != Amendment::kEverywhere) {
      if (amendments.contains({treatment})) continue;
      const Site& own = specimen.sites[site];
      const std::vector<size_t> kin = sites_called(own.op_type, specimen);
      const bool has_all =
          kin.size() >= kFewestToShorten &&
          std::ranges::all_of(kin, [&](size_t each) { return amendments.has(treatment, each); });
      if (has_all && site != kin.front()) continue;
      word += "=" + (has_all ? own.op_type : own.name);
    }
    words.push_back(std::move(word));
  }
  return words;
}

}  // namespace quantscope
