// Pairs by equal path or name first, and releases the pairs that the values contradict. Then it
// pairs greedily by distance, unless a third tensor is nearly as close. What remains is paired by
// similar names, and last by position.

#include "core/dumps/match/two_dumps/dump_matcher.h"

#include <format>
#include <map>
#include <tuple>

#include "core/dumps/match/thresholds.h"
#include "core/dumps/names.h"

namespace quantscope::dumps {
namespace {

enum class Kind : uint8_t { activation, operand, weight };

Kind kind_of(const MatchEntry& entry) {
  if (entry.tensor().role == DumpRole::operand) return Kind::operand;
  return entry.tensor().role == DumpRole::weight ? Kind::weight : Kind::activation;
}

std::vector<MatchEntry> entries_of(std::vector<Fingerprint> fingerprints) {
  std::vector<std::string> names;
  for (const Fingerprint& fingerprint : fingerprints) names.push_back(fingerprint.tensor->name);
  std::vector<Words> words = distinctive_words(names);
  std::vector<MatchEntry> entries;
  for (size_t i = 0; i < fingerprints.size(); ++i) {
    entries.push_back({.fingerprint = std::move(fingerprints[i]), .words = std::move(words[i])});
  }
  return entries;
}

std::vector<size_t> free_activations(const std::vector<MatchEntry>& side, size_t from, size_t to) {
  std::vector<size_t> indexes;
  for (size_t i = from; i < to; ++i) {
    if (side[i].is_free() && kind_of(side[i]) == Kind::activation) indexes.push_back(i);
  }
  return indexes;
}

std::string name_label(const DumpTensor& tensor) {
  const std::string name = unmangled(tensor.name);
  if (name.empty()) return "";
  return std::format("{} {} {}", name, tensor.role == DumpRole::operand,
                     tensor.names_node ? tensor.index.value_or(0) : 0);
}

std::string position_label(const DumpTensor& tensor) {
  const bool is_input = tensor.role == DumpRole::graph_input;
  if (!tensor.index || (!is_input && tensor.role != DumpRole::graph_output)) return "";
  return std::format("{} {}", is_input, *tensor.index);
}

/// A Relu's input correlates with its output, but only the output has many values at its lowest.
bool one_is_rectified(const MatchScore& score) {
  const auto at_lowest = [](const FileView& view) {
    const std::vector<float>& values = view.sketch.values;
    return static_cast<double>(std::ranges::count(values, std::ranges::min(values))) /
           static_cast<double>(values.size());
  };
  return score.distance > kDistanceOfRounding &&
         std::abs(at_lowest(*score.reference) - at_lowest(*score.candidate)) > kRectifiedShare;
}

/// The one with the highest positive score, if no other has that score.
std::optional<size_t> sole_best(size_t count, const std::function<double(size_t)>& score) {
  std::optional<size_t> best;
  double highest = 0;
  for (size_t i = 0; i < count; ++i) {
    const double value = score(i);
    if (value >= highest) best = value > highest ? std::optional(i) : std::nullopt;
    highest = std::max(highest, value);
  }
  return best;
}

}  // namespace

DumpMatcher::DumpMatcher(std::vector<Fingerprint> reference, std::vector<Fingerprint> candidate)
    : references_(entries_of(std::move(reference))),
      candidates_(entries_of(std::move(candidate))) {}

bool DumpMatcher::force(size_t reference, size_t candidate) {
  return link_if_sizes_fit(reference, candidate, MatchBasis::forced);
}

void DumpMatcher::match(bool both_in_run_order) {
  match_names();
  release_contradicted();
  match_values(/*with_operands=*/false);
  // A board may have dumped the model's input only as what its first node read.
  match_values(/*with_operands=*/true);

  // What is left has no values to go by: a fault may have destroyed them.
  adopt_usual_layout();
  match_names();
  match_similar_names();
  match_labels(position_label, MatchBasis::position);
  if (both_in_run_order) match_places();
  if (references_.size() == 1 && candidates_.size() == 1 && candidates_[0].is_free()) {
    link_if_sizes_fit(0, 0, MatchBasis::alone);
  }
}

std::optional<MatchScore> DumpMatcher::score_of(size_t reference, size_t candidate) const {
  return best_score(references_[reference].fingerprint, candidates_[candidate].fingerprint,
                    usual_layout_);
}

std::optional<DumpMatcher::Edge> DumpMatcher::edge_of(size_t reference, size_t candidate) const {
  const std::optional<MatchScore> score = score_of(reference, candidate);
  if (!score || score->distance > kLargestDistance || one_is_rectified(*score)) return std::nullopt;
  const bool mixed = is_float(score->reference->type) != is_float(score->candidate->type);
  return Edge{reference, candidate, *score, score->distance * (mixed ? 2 : 1),
              name_similarity(references_[reference].words, candidates_[candidate].words)};
}

void DumpMatcher::link(size_t reference, size_t candidate, const MatchScore& score,
                       MatchBasis basis) {
  references_[reference].partner = candidate;
  candidates_[candidate].partner = reference;
  for (MatchEntry* entry : {&references_[reference], &candidates_[candidate]}) {
    entry->score = score;
    entry->basis = basis;
  }
}

bool DumpMatcher::link_if_sizes_fit(size_t reference, size_t candidate, MatchBasis basis) {
  const std::optional<MatchScore> score = score_of(reference, candidate);
  if (score) link(reference, candidate, *score, basis);
  return score.has_value();
}

/// Pairs those whose label no other tensor of their side has.
void DumpMatcher::match_labels(const Label& label, MatchBasis basis) {
  std::map<std::string, std::pair<std::vector<size_t>, std::vector<size_t>>> by_label;
  for (size_t i = 0; i < references_.size(); ++i) {
    by_label[label(references_[i].tensor())].first.push_back(i);
  }
  for (size_t i = 0; i < candidates_.size(); ++i) {
    by_label[label(candidates_[i].tensor())].second.push_back(i);
  }
  by_label.erase("");
  for (const auto& [text, sides] : by_label) {
    if (sides.first.size() != 1 || sides.second.size() != 1) continue;
    MatchEntry& reference = references_[sides.first[0]];
    MatchEntry& candidate = candidates_[sides.second[0]];
    if (!reference.is_free() || !candidate.is_free()) continue;
    if (link_if_sizes_fit(sides.first[0], sides.second[0], basis)) continue;
    reference.obstacle = candidate.obstacle =
        std::format("the reference's '{}' and the candidate's '{}' differ in size",
                    reference.tensor().path, candidate.tensor().path);
  }
}

void DumpMatcher::match_names() {
  match_labels([](const DumpTensor& tensor) { return tensor.key; }, MatchBasis::path);
  match_labels(name_label, MatchBasis::name);
}

/// An edge from either end of a pair to a tensor that it resembles far more, and that has no
/// partner as good.
std::optional<DumpMatcher::Edge> DumpMatcher::better_edge(size_t reference,
                                                          size_t candidate) const {
  std::optional<Edge> best;
  const auto consider = [&](size_t r, size_t c, const MatchEntry& third) {
    if (third.barred || kind_of(third) != Kind::activation) return;
    const std::optional<Edge> edge = edge_of(r, c);
    if (!edge || !edge->score.is_convincing()) return;
    const double bar = edge->distance * kNearerFactor;
    if (bar >= candidates_[candidate].score.distance) return;
    if (third.partner && (third.basis == MatchBasis::forced || bar >= third.score.distance)) return;
    if (!best || edge->distance < best->distance) best = edge;
  };
  for (size_t r = 0; r < references_.size(); ++r) consider(r, candidate, references_[r]);
  for (size_t c = 0; c < candidates_.size(); ++c) consider(reference, c, candidates_[c]);
  return best;
}

/// Names mislead where a fused layer has its first node's name, where "x_dequantized" is the other
/// side's "x", and where files are only numbered. But a single tensor that holds another's values
/// may be the fault, and stays paired by its name.
void DumpMatcher::release_contradicted() {
  std::vector<size_t> misnamed;
  std::vector<size_t> suspects;
  for (size_t c = 0; c < candidates_.size(); ++c) {
    const MatchEntry& candidate = candidates_[c];
    if (!candidate.partner || candidate.basis == MatchBasis::forced) continue;
    if (kind_of(candidate) != Kind::activation || candidate.score.distance < kDistanceToKeepName)
      continue;
    const std::optional<Edge> better = better_edge(*candidate.partner, c);
    if (!better) continue;
    const bool is_spare =
        references_[better->reference].is_free() || candidates_[better->candidate].is_free();
    const bool named_otherwise =
        candidate.tensor().names_node != references_[*candidate.partner].tensor().names_node;
    (is_spare && (named_otherwise || better->similarity > 0) ? misnamed : suspects).push_back(c);
  }
  if (suspects.size() >= kFewestMisnamed) {
    misnamed.insert(misnamed.end(), suspects.begin(), suspects.end());
  }
  for (const size_t c : misnamed) {
    references_[*candidates_[c].partner].partner.reset();
    candidates_[c].partner.reset();
  }
}

std::vector<DumpMatcher::Edge> DumpMatcher::edges_by_distance(bool with_operands) {
  std::vector<Edge> edges;
  for (size_t r = 0; r < references_.size(); ++r) {
    for (size_t c = 0; c < candidates_.size(); ++c) {
      const auto [low, high] = std::minmax({kind_of(references_[r]), kind_of(candidates_[c])});
      const bool kinds_fit = with_operands ? low == Kind::activation && high == Kind::operand
                                           : low == high && low != Kind::operand;
      if (!kinds_fit || (!references_[r].is_free() && !candidates_[c].is_free())) continue;
      if (const std::optional<Edge> edge = edge_of(r, c)) edges.push_back(*edge);
    }
  }
  // Equal tensors tie, and then pair by name or in order.
  std::ranges::stable_sort(
      edges, {}, [](const Edge& edge) { return std::pair(edge.distance, -edge.similarity); });
  return edges;
}

void DumpMatcher::match_values(bool with_operands) {
  const std::vector<Edge> edges = edges_by_distance(with_operands);
  std::vector<std::vector<const Edge*>> of_reference(references_.size());
  std::vector<std::vector<const Edge*>> of_candidate(candidates_.size());
  for (const Edge& edge : edges) {
    of_reference[edge.reference].push_back(&edge);
    of_candidate[edge.candidate].push_back(&edge);
  }

  for (const Edge& edge : edges) {
    MatchEntry& reference = references_[edge.reference];
    MatchEntry& candidate = candidates_[edge.candidate];
    if (!reference.is_free() || !candidate.is_free() || !edge.score.is_convincing()) continue;
    const Edge* competitor = competitor_of(edge, of_candidate[edge.candidate]);
    if (!competitor) competitor = competitor_of(edge, of_reference[edge.reference]);
    if (!competitor) {
      link(edge.reference, edge.candidate, edge.score,
           edge.similarity > 0 ? MatchBasis::similar_name : MatchBasis::value);
    } else if (candidate.obstacle.empty()) {
      candidate.obstacle = std::format(
          "its values resemble the reference's '{}', but {}", reference.tensor().path,
          competitor->candidate == edge.candidate
              ? std::format("also its '{}'", references_[competitor->reference].tensor().path)
              : std::format("so do those of '{}'",
                            candidates_[competitor->candidate].tensor().path));
    }
  }
}

/// Of the edges that share one end with `edge`, one that makes it ambiguous.
const DumpMatcher::Edge* DumpMatcher::competitor_of(
    const Edge& edge, const std::vector<const Edge*>& neighbours) const {
  for (const Edge* other : neighbours) {
    const bool same_candidate = other->candidate == edge.candidate;
    const MatchEntry& own =
        same_candidate ? references_[edge.reference] : candidates_[edge.candidate];
    const MatchEntry& third =
        same_candidate ? references_[other->reference] : candidates_[other->candidate];
    if (third.fingerprint.digest == own.fingerprint.digest) continue;
    // A similar name decides between close distances. A paired tensor counts only if it is nearer.
    double reach = third.is_free() ? edge.distance * kNearerFactor : edge.distance;
    if (edge.similarity > 0) reach = edge.distance / kNearerFactor;
    if (other->distance < reach || (other->distance == reach && edge.similarity == 0)) return other;
  }
  return nullptr;
}

void DumpMatcher::adopt_usual_layout() {
  std::map<std::string_view, size_t> votes;
  for (const MatchEntry& candidate : candidates_) {
    if (!candidate.partner || !candidate.score.is_convincing()) continue;
    // A vector is the same in every layout, and does not vote.
    const auto is_long = [](int64_t size) { return size > 1; };
    const auto has_layout = [&](const MatchEntry& each) {
      return each.tensor().shape && std::ranges::count_if(*each.tensor().shape, is_long) > 1;
    };
    if (has_layout(candidate) || has_layout(references_[*candidate.partner])) {
      ++votes[candidate.score.layout()];
    }
  }
  if (votes.empty()) return;
  usual_layout_ =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  for (size_t c = 0; c < candidates_.size(); ++c) {
    const MatchEntry& candidate = candidates_[c];
    if (candidate.partner && !candidate.score.is_convincing()) {
      link_if_sizes_fit(*candidate.partner, c, candidate.basis);
    }
  }
}

/// Pairs those whose names are more like each other's than like any other of their size.
void DumpMatcher::match_similar_names() {
  const auto score = [&](size_t r, size_t c) {
    if (kind_of(references_[r]) != Kind::activation ||
        kind_of(candidates_[c]) != Kind::activation) {
      return 0.0;
    }
    const double similarity = name_similarity(references_[r].words, candidates_[c].words);
    return similarity >= kLeastNameSimilarity && score_of(r, c) ? similarity : 0;
  };
  for (const size_t c : free_activations(candidates_, 0, candidates_.size())) {
    const auto r = sole_best(references_.size(), [&](size_t each) { return score(each, c); });
    if (!r || !references_[*r].is_free()) continue;
    if (sole_best(candidates_.size(), [&](size_t each) { return score(*r, each); }) == c) {
      link_if_sizes_fit(*r, c, MatchBasis::similar_name);
    }
  }
}

void DumpMatcher::match_places() {
  size_t first_reference = 0;
  size_t first_candidate = 0;
  for (size_t c = 0; c <= candidates_.size(); ++c) {
    const bool at_end = c == candidates_.size();
    if (!at_end && (!candidates_[c].partner || kind_of(candidates_[c]) != Kind::activation))
      continue;
    const size_t r = at_end ? references_.size() : *candidates_[c].partner;
    const std::vector<size_t> references = free_activations(references_, first_reference, r);
    const std::vector<size_t> candidates = free_activations(candidates_, first_candidate, c);
    // With no pair to go by, only equal counts suggest that the dumps are of one model.
    const bool anchored = !at_end || first_candidate > 0;
    if (anchored || references.size() == candidates.size()) match_gap(references, candidates);
    first_reference = r + 1;
    first_candidate = c + 1;
  }
}

/// Between two pairs: if each side has equally many tensors of a size, they pair in order.
void DumpMatcher::match_gap(const std::vector<size_t>& references,
                            const std::vector<size_t>& candidates) {
  for (const size_t first : candidates) {
    std::vector<size_t> rs = references;
    std::erase_if(rs, [&](size_t r) { return !references_[r].is_free() || !score_of(r, first); });
    if (rs.empty() || !candidates_[first].is_free()) continue;
    std::vector<size_t> cs = candidates;
    std::erase_if(cs, [&](size_t c) { return !candidates_[c].is_free() || !score_of(rs[0], c); });
    if (rs.size() != cs.size()) continue;
    for (size_t i = 0; i < rs.size(); ++i) link_if_sizes_fit(rs[i], cs[i], MatchBasis::place);
  }
}

}  // namespace quantscope::dumps
