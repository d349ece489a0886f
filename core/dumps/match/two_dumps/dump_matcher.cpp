#include "core/dumps/match/two_dumps/dump_matcher.h"

#include <format>
#include <map>
#include <tuple>

#include "core/dumps/names.h"

namespace quantscope::dumps {
namespace {

/// Of two tensors that both resemble a third, the nearer must be this many times nearer.
constexpr double kMargin = 3;
/// Beyond this, a tensor is neither a partner nor a rival.
constexpr double kFarthest = 0.6;

enum class Kind : uint8_t { activation, operand, weight };

Kind kind_of(const Contender& contender) {
  if (contender.tensor().role == DumpRole::operand) return Kind::operand;
  return contender.tensor().role == DumpRole::weight ? Kind::weight : Kind::activation;
}

std::vector<Contender> contenders_of(std::vector<Fingerprint> portraits) {
  std::vector<std::string> names;
  for (const Fingerprint& portrait : portraits) names.push_back(portrait.tensor->name);
  std::vector<Words> words = telling_words(names);
  std::vector<Contender> contenders;
  for (size_t i = 0; i < portraits.size(); ++i) {
    contenders.push_back({.portrait = std::move(portraits[i]), .words = std::move(words[i])});
  }
  return contenders;
}

std::vector<size_t> free_activations(const std::vector<Contender>& side, size_t from, size_t to) {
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
bool one_is_rectified(const Accord& accord) {
  const auto at_lowest = [](const Glimpse& glimpse) {
    const std::vector<float>& values = glimpse.sketch.values;
    return static_cast<double>(std::ranges::count(values, std::ranges::min(values))) /
           static_cast<double>(values.size());
  };
  // Codes flatten small values too, but then at next to no cost.
  constexpr double kRounding = 0.01;
  return accord.distance > kRounding &&
         std::abs(at_lowest(*accord.reference) - at_lowest(*accord.candidate)) > 0.25;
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
    : references_(contenders_of(std::move(reference))),
      candidates_(contenders_of(std::move(candidate))) {}

bool DumpMatcher::force(size_t reference, size_t candidate) {
  return link_if_sizes_fit(reference, candidate, Grounds::forced);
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
  match_labels(position_label, Grounds::position);
  if (both_in_run_order) match_places();
  if (references_.size() == 1 && candidates_.size() == 1 && candidates_[0].is_free()) {
    link_if_sizes_fit(0, 0, Grounds::alone);
  }
}

std::optional<Accord> DumpMatcher::accord_of(size_t reference, size_t candidate) const {
  return best_accord(references_[reference].portrait, candidates_[candidate].portrait,
                     usual_layout_);
}

std::optional<DumpMatcher::Edge> DumpMatcher::edge_of(size_t reference, size_t candidate) const {
  const std::optional<Accord> accord = accord_of(reference, candidate);
  if (!accord || accord->distance > kFarthest || one_is_rectified(*accord)) return std::nullopt;
  const bool mixed = is_float(accord->reference->type) != is_float(accord->candidate->type);
  return Edge{reference, candidate, *accord, accord->distance * (mixed ? 2 : 1),
              name_similarity(references_[reference].words, candidates_[candidate].words)};
}

void DumpMatcher::link(size_t reference, size_t candidate, const Accord& accord, Grounds grounds) {
  references_[reference].partner = candidate;
  candidates_[candidate].partner = reference;
  for (Contender* contender : {&references_[reference], &candidates_[candidate]}) {
    contender->accord = accord;
    contender->grounds = grounds;
  }
}

bool DumpMatcher::link_if_sizes_fit(size_t reference, size_t candidate, Grounds grounds) {
  const std::optional<Accord> accord = accord_of(reference, candidate);
  if (accord) link(reference, candidate, *accord, grounds);
  return accord.has_value();
}

/// Pairs those whose label no other tensor of their side has.
void DumpMatcher::match_labels(const Label& label, Grounds grounds) {
  std::map<std::string, std::pair<std::vector<size_t>, std::vector<size_t>>> bearers;
  for (size_t i = 0; i < references_.size(); ++i) {
    bearers[label(references_[i].tensor())].first.push_back(i);
  }
  for (size_t i = 0; i < candidates_.size(); ++i) {
    bearers[label(candidates_[i].tensor())].second.push_back(i);
  }
  bearers.erase("");
  for (const auto& [text, sides] : bearers) {
    if (sides.first.size() != 1 || sides.second.size() != 1) continue;
    Contender& reference = references_[sides.first[0]];
    Contender& candidate = candidates_[sides.second[0]];
    if (!reference.is_free() || !candidate.is_free()) continue;
    if (link_if_sizes_fit(sides.first[0], sides.second[0], grounds)) continue;
    reference.obstacle = candidate.obstacle =
        std::format("the reference's '{}' and the candidate's '{}' differ in size",
                    reference.tensor().path, candidate.tensor().path);
  }
}

void DumpMatcher::match_names() {
  match_labels([](const DumpTensor& tensor) { return tensor.key; }, Grounds::path);
  match_labels(name_label, Grounds::name);
}

/// An edge from either end of a pair to a tensor that it resembles far more, and that has no
/// partner as good.
std::optional<DumpMatcher::Edge> DumpMatcher::better_edge(size_t reference,
                                                          size_t candidate) const {
  std::optional<Edge> best;
  const auto consider = [&](size_t r, size_t c, const Contender& third) {
    if (third.barred || kind_of(third) != Kind::activation) return;
    const std::optional<Edge> edge = edge_of(r, c);
    if (!edge || !edge->accord.convinces()) return;
    const double bar = edge->distance * kMargin;
    if (bar >= candidates_[candidate].accord.distance) return;
    if (third.partner && (third.grounds == Grounds::forced || bar >= third.accord.distance)) return;
    if (!best || edge->distance < best->distance) best = edge;
  };
  for (size_t r = 0; r < references_.size(); ++r) consider(r, candidate, references_[r]);
  for (size_t c = 0; c < candidates_.size(); ++c) consider(reference, c, candidates_[c]);
  return best;
}

/// Names mislead where a fused layer bears its first node's, where "x_dequantized" is the other
/// side's "x", and where files are merely numbered. But a lone tensor that holds another's values
/// may well be the fault, and keeps its namesake.
void DumpMatcher::release_contradicted() {
  constexpr double kNearEnough = 0.01;
  constexpr size_t kTooManyForFaults = 3;
  std::vector<size_t> misnamed;
  std::vector<size_t> suspects;
  for (size_t c = 0; c < candidates_.size(); ++c) {
    const Contender& candidate = candidates_[c];
    if (!candidate.partner || candidate.grounds == Grounds::forced) continue;
    if (kind_of(candidate) != Kind::activation || candidate.accord.distance < kNearEnough) continue;
    const std::optional<Edge> better = better_edge(*candidate.partner, c);
    if (!better) continue;
    const bool is_spare =
        references_[better->reference].is_free() || candidates_[better->candidate].is_free();
    const bool named_otherwise =
        candidate.tensor().names_node != references_[*candidate.partner].tensor().names_node;
    (is_spare && (named_otherwise || better->similarity > 0) ? misnamed : suspects).push_back(c);
  }
  if (suspects.size() >= kTooManyForFaults) {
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
    Contender& reference = references_[edge.reference];
    Contender& candidate = candidates_[edge.candidate];
    if (!reference.is_free() || !candidate.is_free() || !edge.accord.convinces()) continue;
    const Edge* rival = rival_of(edge, of_candidate[edge.candidate]);
    if (!rival) rival = rival_of(edge, of_reference[edge.reference]);
    if (!rival) {
      link(edge.reference, edge.candidate, edge.accord,
           edge.similarity > 0 ? Grounds::similar_name : Grounds::value);
    } else if (candidate.obstacle.empty()) {
      candidate.obstacle = std::format(
          "its values resemble the reference's '{}', but {}", reference.tensor().path,
          rival->candidate == edge.candidate
              ? std::format("also its '{}'", references_[rival->reference].tensor().path)
              : std::format("so do those of '{}'", candidates_[rival->candidate].tensor().path));
    }
  }
}

/// Of the edges that share one end with `edge`, one that casts doubt on it.
const DumpMatcher::Edge* DumpMatcher::rival_of(const Edge& edge,
                                               const std::vector<const Edge*>& neighbours) const {
  for (const Edge* other : neighbours) {
    const bool same_candidate = other->candidate == edge.candidate;
    const Contender& own =
        same_candidate ? references_[edge.reference] : candidates_[edge.candidate];
    const Contender& third =
        same_candidate ? references_[other->reference] : candidates_[other->candidate];
    if (third.portrait.digest == own.portrait.digest) continue;
    // A name settles a close call, and a tensor that has its partner needs no second one.
    double reach = third.is_free() ? edge.distance * kMargin : edge.distance;
    if (edge.similarity > 0) reach = edge.distance / kMargin;
    if (other->distance < reach || (other->distance == reach && edge.similarity == 0)) return other;
  }
  return nullptr;
}

void DumpMatcher::adopt_usual_layout() {
  std::map<std::string_view, size_t> votes;
  for (const Contender& candidate : candidates_) {
    if (!candidate.partner || !candidate.accord.convinces()) continue;
    // A vector is the same in every layout, and has no say.
    const auto is_long = [](int64_t size) { return size > 1; };
    const auto has_layout = [&](const Contender& each) {
      return each.tensor().shape && std::ranges::count_if(*each.tensor().shape, is_long) > 1;
    };
    if (has_layout(candidate) || has_layout(references_[*candidate.partner])) {
      ++votes[candidate.accord.layout()];
    }
  }
  if (votes.empty()) return;
  usual_layout_ =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  for (size_t c = 0; c < candidates_.size(); ++c) {
    const Contender& candidate = candidates_[c];
    if (candidate.partner && !candidate.accord.convinces()) {
      link_if_sizes_fit(*candidate.partner, c, candidate.grounds);
    }
  }
}

/// Pairs those whose names are more like each other's than like any other of their size.
void DumpMatcher::match_similar_names() {
  constexpr double kLeastSimilarity = 0.3;
  const auto score = [&](size_t r, size_t c) {
    if (kind_of(references_[r]) != Kind::activation ||
        kind_of(candidates_[c]) != Kind::activation) {
      return 0.0;
    }
    const double similarity = name_similarity(references_[r].words, candidates_[c].words);
    return similarity >= kLeastSimilarity && accord_of(r, c) ? similarity : 0;
  };
  for (const size_t c : free_activations(candidates_, 0, candidates_.size())) {
    const auto r = sole_best(references_.size(), [&](size_t each) { return score(each, c); });
    if (!r || !references_[*r].is_free()) continue;
    if (sole_best(candidates_.size(), [&](size_t each) { return score(*r, each); }) == c) {
      link_if_sizes_fit(*r, c, Grounds::similar_name);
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
    std::erase_if(rs, [&](size_t r) { return !references_[r].is_free() || !accord_of(r, first); });
    if (rs.empty() || !candidates_[first].is_free()) continue;
    std::vector<size_t> cs = candidates;
    std::erase_if(cs, [&](size_t c) { return !candidates_[c].is_free() || !accord_of(rs[0], c); });
    if (rs.size() != cs.size()) continue;
    for (size_t i = 0; i < rs.size(); ++i) link_if_sizes_fit(rs[i], cs[i], Grounds::place);
  }
}

}  // namespace quantscope::dumps
