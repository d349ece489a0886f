#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/dumps/match/two_dumps/fingerprint.h"
#include "core/dumps/match/two_dumps/similar_names.h"

namespace quantscope::dumps {

enum class MatchBasis : uint8_t { forced, path, name, similar_name, value, position, place, alone };

/// A tensor of one dump, and its partner if it has one.
struct MatchEntry {
  Fingerprint fingerprint;
  Words words;
  std::optional<size_t> partner;  ///< on the other side
  MatchScore score;
  MatchBasis basis = MatchBasis::forced;
  bool barred = false;   ///< by the user's map
  std::string obstacle;  ///< why it has no partner, if there is more to say than that

  const DumpTensor& tensor() const { return *fingerprint.tensor; }
  bool is_free() const { return !partner && !barred; }
};

/// Pairs the tensors of two dumps. What is ambiguous stays unpaired.
class DumpMatcher {
 public:
  /// Each side in its dump's order.
  DumpMatcher(std::vector<Fingerprint> reference, std::vector<Fingerprint> candidate);

  /// Before `match`. False if they differ in size.
  bool force(size_t reference, size_t candidate);
  void bar(size_t candidate) { candidates_[candidate].barred = true; }
  void match(bool both_in_run_order);

  const std::vector<MatchEntry>& references() const { return references_; }
  const std::vector<MatchEntry>& candidates() const { return candidates_; }

 private:
  struct Edge {
    size_t reference;
    size_t candidate;
    MatchScore score;
    double distance;  ///< the score's, but longer between floats and codes
    double similarity;
  };
  using Label = std::function<std::string(const DumpTensor&)>;

  std::optional<MatchScore> score_of(size_t reference, size_t candidate) const;
  std::optional<Edge> edge_of(size_t reference, size_t candidate) const;
  void link(size_t reference, size_t candidate, const MatchScore& score, MatchBasis basis);
  bool link_if_sizes_fit(size_t reference, size_t candidate, MatchBasis basis);

  void match_labels(const Label& label, MatchBasis basis);
  void match_names();
  std::optional<Edge> better_edge(size_t reference, size_t candidate) const;
  void release_contradicted();
  void match_values(bool with_operands);
  std::vector<Edge> edges_by_distance(bool with_operands);
  const Edge* competitor_of(const Edge& edge, const std::vector<const Edge*>& neighbours) const;
  void adopt_usual_layout();
  void match_similar_names();
  void match_places();
  void match_gap(const std::vector<size_t>& references, const std::vector<size_t>& candidates);

  std::vector<MatchEntry> references_;
  std::vector<MatchEntry> candidates_;
  std::string usual_layout_;
};

}  // namespace quantscope::dumps
