#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/dumps/match/two_dumps/fingerprint.h"
#include "core/dumps/match/two_dumps/similar_names.h"

namespace quantscope::dumps {

enum class Grounds : uint8_t { forced, path, name, similar_name, value, position, place, alone };

/// A tensor of one dump, and what has become of it.
struct Contender {
  Fingerprint portrait;
  Words words;
  std::optional<size_t> partner;  ///< on the other side
  Accord accord;
  Grounds grounds = Grounds::forced;
  bool barred = false;   ///< by the user's map
  std::string obstacle;  ///< why it has no partner, if there is more to say than that

  const DumpTensor& tensor() const { return *portrait.tensor; }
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

  const std::vector<Contender>& references() const { return references_; }
  const std::vector<Contender>& candidates() const { return candidates_; }

 private:
  struct Edge {
    size_t reference;
    size_t candidate;
    Accord accord;
    double distance;  ///< the accord's, but longer between floats and codes
    double similarity;
  };
  using Label = std::function<std::string(const DumpTensor&)>;

  std::optional<Accord> accord_of(size_t reference, size_t candidate) const;
  std::optional<Edge> edge_of(size_t reference, size_t candidate) const;
  void link(size_t reference, size_t candidate, const Accord& accord, Grounds grounds);
  bool link_if_sizes_fit(size_t reference, size_t candidate, Grounds grounds);

  void match_labels(const Label& label, Grounds grounds);
  void match_names();
  std::optional<Edge> better_edge(size_t reference, size_t candidate) const;
  void release_contradicted();
  void match_values(bool with_operands);
  std::vector<Edge> edges_by_distance(bool with_operands);
  const Edge* rival_of(const Edge& edge, const std::vector<const Edge*>& neighbours) const;
  void adopt_usual_layout();
  void match_similar_names();
  void match_places();
  void match_gap(const std::vector<size_t>& references, const std::vector<size_t>& candidates);

  std::vector<Contender> references_;
  std::vector<Contender> candidates_;
  std::string usual_layout_;
};

}  // namespace quantscope::dumps
