#include <format>
#include <map>
#include <set>

#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/dumps/match/two_dumps/dump_matcher.h"
#include "core/dumps/match/two_dumps/dump_pairs.h"
#include "core/dumps/match/two_dumps/shared_samples.h"
#include "core/dumps/names.h"

namespace quantscope::dumps {
namespace {

bool is_activation(const DumpTensor& tensor) {
  return tensor.role != DumpRole::operand && tensor.role != DumpRole::weight;
}

/// Each tensor as the first sample has it in which it can be read.
std::vector<Fingerprint> read_fingerprints(Side side, std::span<const SharedSample> samples,
                                           KnownShapes& other_side, Progress& progress,
                                           std::vector<Unmatched>& unmatched) {
  std::vector<Fingerprint> fingerprints;
  std::set<std::string_view> fingerprinted;
  std::map<std::string_view, Unmatched> unreadable;
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    std::set<const DumpTensor*> in_order;  // as they lie in one vector
    for (const auto& [key, tensor] :
         side == Side::reference ? samples[sample].reference : samples[sample].candidate) {
      if (!fingerprinted.contains(key)) in_order.insert(tensor);
    }
    size_t done = 0;
    for (const DumpTensor* tensor : in_order) {
      progress.report(std::format("Reading the {}", name_of(side)), done++, in_order.size());
      try {
        fingerprints.emplace_back(*tensor, sample, other_side);
        fingerprinted.insert(tensor->key);
        unreadable.erase(tensor->key);
      } catch (const InputError& error) {
        unreadable.try_emplace(tensor->key, side, tensor->path, error.cause());
      }
    }
  }
  for (const auto& [key, entry] : unreadable) unmatched.push_back(entry);
  return fingerprints;
}

std::string title_of(const DumpTensor& tensor) {
  if (tensor.name.empty()) return tensor.key;
  const size_t index = tensor.index.value_or(0);
  if (tensor.role == DumpRole::operand) return std::format("{} (input {})", tensor.name, index);
  return tensor.names_node && index > 0 ? std::format("{}:{}", tensor.name, index) : tensor.name;
}

size_t find_forced(const std::vector<MatchEntry>& side, const std::string& text, const Dump& dump) {
  using Label = std::function<std::string(const DumpTensor&)>;
  for (const Label& label : std::initializer_list<Label>{&DumpTensor::path, &DumpTensor::key,
                                                         title_of, &DumpTensor::name}) {
    const auto found = std::ranges::find_if(
        side, [&](const MatchEntry& each) { return label(each.tensor()) == text; });
    if (found == side.end()) continue;
    if (found->is_free()) return static_cast<size_t>(found - side.begin());
    throw InputError("--map", std::format("it names '{}' twice", text), "Keep one of the lines");
  }
  throw InputError("--map", std::format("{} has no readable tensor '{}'", dump.path, text),
                   "Name the files as the map.csv of a report does");
}

void force(DumpMatcher& matcher, const ForcedPair& pair, const Dump& reference,
           const Dump& candidate) {
  const size_t c = find_forced(matcher.candidates(), pair.candidate, candidate);
  if (pair.reference.empty()) {
    matcher.bar(c);
  } else if (!matcher.force(find_forced(matcher.references(), pair.reference, reference), c)) {
    throw InputError("--map",
                     std::format("'{}' and '{}' differ in size", pair.candidate, pair.reference),
                     "Pair tensors of one size");
  }
}

void explain(const MatchEntry& entry, LayerResult& row) {
  const bool agree = entry.score.is_convincing() || entry.score.distance == 0;
  const auto set = [&](MatchMethod method, double confidence, std::string basis) {
    row.method = method;
    row.dumped = {.confidence = confidence, .basis = std::move(basis)};
  };
  const auto by_name = [&](std::string_view what, double alone) {
    set(MatchMethod::name, agree ? 1 : alone,
        std::format("{}, {}", what, agree ? "and its values agree" : "though its values differ"));
  };
  switch (entry.basis) {
    case MatchBasis::forced: return set(MatchMethod::map, 1, "your map");
    case MatchBasis::path: return by_name("its path", 0.9);
    case MatchBasis::name: return by_name("its name", 0.9);
    case MatchBasis::similar_name: return by_name("a similar name", 0.6);
    case MatchBasis::value:
      return set(MatchMethod::value, 1 - 2 * entry.score.distance, "its values");
    case MatchBasis::position:
      return set(MatchMethod::structure, 0.7, "its position among the inputs or outputs");
    case MatchBasis::place: return set(MatchMethod::structure, 0.6, "its place in the order");
    case MatchBasis::alone: return set(MatchMethod::structure, 0.9, "each side has one tensor");
  }
}

DumpReading reading_of(const DumpTensor& tensor, const FileView& view) {
  DumpReading reading{.key = tensor.key};
  if (tensor.type == ElementType::undefined) reading.type = view.type;
  if (view.layout) reading.layout = *view.layout;
  return reading;
}

/// A side file's scale for a tensor, if the tensor has none of its own.
std::optional<Encoding> listed_encoding(const Dump& dump, const DumpTensor& tensor) {
  if (tensor.encoding) return std::nullopt;
  const std::string name = unmangled(tensor.name);
  const auto found = std::ranges::find_if(dump.encodings, [&](const auto& entry) {
    return entry.second.per_tensor() && unmangled(entry.first) == name;
  });
  return found == dump.encodings.end() ? std::nullopt : std::optional(found->second);
}

/// Without a model, go by the format's layout, and by images being square.
std::optional<size_t> channel_axis_of(const DumpTensor& tensor) {
  if (!tensor.shape || !is_activation(tensor)) return std::nullopt;
  const Shape& shape = *tensor.shape;
  if (shape.size() < 2) return std::nullopt;
  if (tensor.layout == "NHWC" && !tensor.restored) return shape.size() - 1;
  if (shape.size() == 4 && shape[1] == shape[2] && shape[2] != shape[3]) return 3;
  return shape.size() == 2 || shape.size() == 4 ? std::optional<size_t>(1) : std::nullopt;
}

/// Files that are numbered are likelier to be in run order than files that are named.
int trust_in_order(const Dump& dump) {
  if (dump.in_run_order) return 2;
  const auto is_numbered = [](const DumpTensor& tensor) {
    return tensor.name.find_first_of("0123456789") == 0;
  };
  return std::ranges::all_of(dump.samples.front().tensors, is_numbered) ? 1 : 0;
}

/// Turns what the matcher found into rows.
class RowMaker {
 public:
  RowMaker(const Dump& reference, const Dump& candidate, const DumpMatcher& matcher)
      : reference_(reference), candidate_(candidate), matcher_(matcher) {}

  void add_pairs(DumpPairs& result) {
    result.in_run_order = reference_.in_run_order || candidate_.in_run_order;
    const bool by_candidate = trust_in_order(candidate_) > trust_in_order(reference_);
    std::vector<const MatchEntry*> paired;
    for (const MatchEntry& each : by_candidate ? matcher_.candidates() : matcher_.references()) {
      if (!each.partner) continue;
      paired.push_back(by_candidate ? &matcher_.references()[*each.partner] : &each);
      if (!is_copy(*paired.back())) seen_.insert(digests_of(*paired.back()));
    }
    for (const MatchEntry* reference : paired) {
      if (is_copy(*reference) && !seen_.insert(digests_of(*reference)).second) continue;
      result.pairs.push_back(pair_of(*reference));
    }
    std::ranges::stable_sort(result.pairs, {}, [&](const DumpPair& pair) {
      return std::pair(pair.row.op_type != "Input", pair.is_output && !result.in_run_order);
    });
  }

  /// Operands and weights that one side lacks are of no interest.
  void add_unmatched(DumpPairs& result) const {
    for (const Side side : {Side::reference, Side::candidate}) {
      for (const MatchEntry& each :
           side == Side::reference ? matcher_.references() : matcher_.candidates()) {
        if (each.partner || !is_activation(each.tensor())) continue;
        std::string reason = each.barred ? "your map leaves it out" : each.obstacle;
        if (reason.empty())
          reason = "nothing that is left in the other dump has its name or values";
        result.unmatched.push_back({side, each.tensor().path, std::move(reason)});
        if (each.barred) continue;
        if (side == Side::candidate && may_have_partner(each))
          result.unchecked.push_back(result.unmatched.back());
        if (side == Side::reference && is_output(each, result))
          result.missing_outputs.push_back(title_of(each.tensor()));
      }
    }
  }

 private:
  /// Whether the reference has an unpaired tensor of its size, from which a fault may have made it
  /// differ.
  bool may_have_partner(const MatchEntry& candidate) const {
    const auto is_left = [&](const MatchEntry& reference) {
      return reference.is_free() && is_activation(reference.tensor()) &&
             best_score(reference.fingerprint, candidate.fingerprint, "");
    };
    return !candidate.obstacle.empty() || std::ranges::any_of(matcher_.references(), is_left);
  }

  /// By its role, or for being the last to be computed, unless it only repeats a paired tensor.
  bool is_output(const MatchEntry& reference, const DumpPairs& result) const {
    const auto is_same = [&](const MatchEntry& other) {
      return other.partner && other.fingerprint.digest == reference.fingerprint.digest;
    };
    if (std::ranges::any_of(matcher_.references(), is_same)) return false;
    if (reference.tensor().role == DumpRole::graph_output) return true;
    const auto later = std::span(&reference + 1, std::to_address(matcher_.references().end()));
    return reference_.in_run_order && std::ranges::none_of(result.pairs, &DumpPair::is_output) &&
           std::ranges::none_of(later, is_activation, &MatchEntry::tensor);
  }

  const MatchEntry& partner_of(const MatchEntry& reference) const {
    return matcher_.candidates()[*reference.partner];
  }

  /// An operand often repeats another node's result.
  bool is_copy(const MatchEntry& reference) const {
    return reference.tensor().role == DumpRole::operand &&
           partner_of(reference).tensor().role == DumpRole::operand;
  }

  std::pair<size_t, size_t> digests_of(const MatchEntry& reference) const {
    return {reference.fingerprint.digest, partner_of(reference).fingerprint.digest};
  }

  DumpPair pair_of(const MatchEntry& reference) {
    const DumpTensor& r = reference.tensor();
    const DumpTensor& c = partner_of(reference).tensor();
    const auto either_is = [&](DumpRole role) { return r.role == role || c.role == role; };
    const bool in_own_shape = r.shape && !reference.score.reference->layout;
    DumpPair pair{.reference = reading_of(r, *reference.score.reference),
                  .candidate = reading_of(c, *reference.score.candidate),
                  .channel_axis = channel_axis_of(in_own_shape ? r : c),
                  .is_output = either_is(DumpRole::graph_output),
                  .is_weight = either_is(DumpRole::weight)};
    pair.reference.encoding = listed_encoding(reference_, r);
    pair.candidate.encoding = listed_encoding(candidate_, c);
    pair.row.tensor = titles_.insert(title_of(r)).second ? title_of(r) : r.key;
    if (r.names_node || c.names_node) pair.row.node = r.names_node ? r.name : c.name;
    if (either_is(DumpRole::graph_input)) pair.row.op_type = "Input";
    explain(reference, pair.row);
    return pair;
  }

  const Dump& reference_;
  const Dump& candidate_;
  const DumpMatcher& matcher_;
  std::set<std::pair<size_t, size_t>> seen_;
  std::set<std::string> titles_;
};

/// Two headerless files agree under either sign, and one tensor's spread of codes can mislead.
void adopt_usual_sign(std::vector<DumpPair>& pairs) {
  const auto both_are = [](ElementType type) {
    return [type](const DumpPair& pair) {
      return pair.reference.type == type && pair.candidate.type == type;
    };
  };
  ElementType usual = ElementType::int8;
  ElementType other = ElementType::uint8;
  if (std::ranges::count_if(pairs, both_are(other)) >
      std::ranges::count_if(pairs, both_are(usual))) {
    std::swap(usual, other);
  }
  for (DumpPair& pair : pairs) {
    if (both_are(other)(pair)) pair.reference.type = pair.candidate.type = usual;
  }
}

}  // namespace

DumpPairs pair_dumps(const Dump& reference, const Dump& candidate,
                     std::span<const ForcedPair> forced, Progress& progress) {
  const std::vector<SharedSample> samples = shared_samples(reference, candidate);
  KnownShapes reference_shapes(reference);
  KnownShapes candidate_shapes(candidate);
  DumpPairs result;
  auto references =
      read_fingerprints(Side::reference, samples, candidate_shapes, progress, result.unmatched);
  auto candidates =
      read_fingerprints(Side::candidate, samples, reference_shapes, progress, result.unmatched);

  result.unchecked = result.unmatched;

  progress.report("Pairing tensors", 0, 0);
  DumpMatcher matcher(std::move(references), std::move(candidates));
  for (const ForcedPair& pair : forced) {
    // A report's map lists the unreadable files too.
    const bool is_out_anyway =
        pair.reference.empty() &&
        std::ranges::count(result.unmatched, pair.candidate, &Unmatched::name) > 0;
    if (!is_out_anyway) force(matcher, pair, reference, candidate);
  }
  matcher.match(reference.in_run_order && candidate.in_run_order);

  RowMaker rows(reference, candidate, matcher);
  rows.add_pairs(result);
  rows.add_unmatched(result);
  adopt_usual_sign(result.pairs);
  return result;
}

}  // namespace quantscope::dumps
