#include "core/dumps/match/named_files.h"

#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {
namespace {

using Kind = NameClaim::Kind;

}  // namespace

NamedFiles::NamedFiles(const Pairing& pairing, const std::vector<Expected>& reference_run)
    : pairing_(pairing) {
  std::map<Kind, std::pair<size_t, size_t>> fitting_and_all;
  size_t results = 0;
  for (size_t file = 0; file < pairing.claims.size(); ++file) {
    const auto& [kind, step] = pairing.claims[file];
    if (kind == Kind::constant || pairing.given[file]) continue;
    if (kind != Kind::operand) ++results;
    if (!step) continue;
    auto& [fitting, all] = fitting_and_all[kind];
    ++all;
    if (!pairing.search.readings(file, reference_run[*step].shape).empty()) ++fitting;
  }
  for (const auto& [kind, counts] : fitting_and_all) {
    const auto [fitting, all] = counts;
    if (kWrongSizeOneIn * (all - fitting) <= all && kNamedFileOneIn * all >= results)
      trusted_.insert(kind);
  }
  reset();
}

bool NamedFiles::are_true() const {
  return trusted_.contains(Kind::tensor) || trusted_.contains(Kind::node);
}

bool NamedFiles::is_trusted(size_t file) const {
  return pairing_.given[file] || pairing_.dumped(file).from_map ||
         trusted_.contains(pairing_.claims[file].kind);
}

std::vector<size_t> NamedFiles::files_of(size_t step) const {
  std::vector<size_t> files;
  for (size_t file = 0; file < steps_.size(); ++file) {
    if (steps_[file] == step && !pairing_.step_of[file]) files.push_back(file);
  }
  return files;
}

void NamedFiles::reset() {
  steps_.clear();
  for (const NameClaim& claim : pairing_.claims) steps_.push_back(claim.step);
}

}  // namespace quantscope::dumps
