// The distance between two tensors is 1 − similarity, over the same few hundred places of each. If
// either holds codes, the similarity is their correlation, which no scale or zero point changes.
//
// Both must be of the same sample. Otherwise only their sizes are compared.

#include "core/dumps/match/two_dumps/fingerprint.h"

#include <tuple>

#include "core/base/error.h"
#include "core/dumps/match/code_fit.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/match/two_dumps/headerless.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

/// Only the places looked at are converted: the whole tensor may be large.
FileView view_of(const Tensor& stored, const DeviceLayout* layout) {
  constexpr uint64_t kPrime = 2654435761;
  const size_t elements = layout ? element_count(layout->shape) : stored.size();
  std::vector<size_t> places;
  for (size_t i = 0; i < std::min(elements, kFingerprintSize); ++i) {
    const auto index = static_cast<size_t>(i * kPrime % elements);
    places.push_back(layout ? layout->offset_of(index) : index);
  }
  FileView view{stored.type(), layout};
  view.sketch.elements = elements;
  view.sketch.values = excerpt(stored, places);
  return view;
}

std::vector<ElementType> possible_types(const Tensor& bytes) {
  using enum ElementType;
  std::vector types = {guess_type(bytes.bytes())};
  for (const ElementType type : {int8, uint8, int16, uint16, float16, float32}) {
    if (type != types[0] && bytes.size() % (bits_of(type) / 8) == 0) types.push_back(type);
  }
  return types;
}

double distance_between(const FileView& a, const FileView& b) {
  if (is_float(a.type) && is_float(b.type)) return 1 - align::likeness(a.sketch, b.sketch);
  if (a.sketch.values == b.sketch.values) return 0;
  return std::max(1 - correlation(a.sketch.values, b.sketch.values), 0.0);
}

/// A way to read one tensor that gives it the size of the other.
struct ReadingOption {
  const FileView* view;
  bool needs_evidence;
  std::tuple<bool, bool, bool, bool> penalty;
};

std::vector<ReadingOption> reading_options(const Fingerprint& follower, const Fingerprint& leader,
                                           std::string_view usual_layout) {
  const FileView& lead = leader.views[0];
  const FileView& plain = follower.views[0];
  const std::optional<Shape>& shape = leader.tensor->shape;
  std::vector<ReadingOption> options;
  for (const FileView& view : follower.views) {
    if (view.sketch.elements != lead.sketch.elements) continue;
    if (view.layout && view.layout->shape != shape) continue;
    const Shape stored = view.layout ? view.layout->stored_shape : shape.value_or(Shape{});
    const std::string_view name = view.layout ? std::string_view(view.layout->name) : "";
    const bool shaped_so =
        follower.tensor->shape && same_but_for_ones(stored, *follower.tensor->shape);
    const bool usual = name == usual_layout;
    const bool padded = view.layout && element_count(stored) != view.sketch.elements;
    const bool unusual_type = view.type != lead.type && view.type != plain.type;
    options.push_back({&view,
                       unusual_type || (padded && !shaped_so && !usual),
                       {view.type != lead.type, view.type != plain.type, !shaped_so, !usual}});
  }
  std::ranges::stable_sort(options, {}, &ReadingOption::penalty);
  return options;
}

/// How much its dump states about it: the shape counts more than the type.
int known_detail(const Fingerprint& fingerprint) {
  return (fingerprint.tensor->shape ? 2 : 0) + (fingerprint.tensor->type != ElementType::undefined);
}

}  // namespace

KnownShapes::KnownShapes(const Dump& dump) {
  for (const DumpTensor& tensor : dump.samples.front().tensors) {
    if (tensor.shape) shapes_.insert(*tensor.shape);
  }
}

const std::vector<DeviceLayout>& KnownShapes::layouts_of(size_t elements) {
  const auto [entry, is_new] = layouts_.try_emplace(elements);
  if (!is_new) return entry->second;
  for (const Shape& shape : shapes_) {
    for (DeviceLayout& layout : layouts_filling(shape, elements)) {
      if (layout.name != "ND") entry->second.push_back(std::move(layout));
    }
  }
  return entry->second;
}

Fingerprint::Fingerprint(const DumpTensor& dumped, size_t of_sample, KnownShapes& other_side)
    : tensor(&dumped), sample(of_sample) {
  Tensor stored = dumped.read();
  if (!is_numeric(stored.type()) || stored.size() == 0) {
    throw InputError(dumped.path, "it holds no numbers", "Leave it out");
  }
  if (bits_of(stored.type()) < 8) stored = convert(stored, ElementType::int8);
  digest = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(stored.bytes().data()), stored.bytes().size()});

  const auto add = [&](const Tensor& typed) {
    views.push_back(view_of(typed, nullptr));
    for (const DeviceLayout& layout : other_side.layouts_of(typed.size())) {
      views.push_back(view_of(typed, &layout));
    }
  };
  if (dumped.type != ElementType::undefined) {
    add(stored);
    return;
  }
  for (const ElementType type : possible_types(stored)) add(reinterpreted(stored, type));
}

bool MatchScore::is_convincing() const {
  const size_t count = reference->sketch.values.size();
  if (!reference->sketch.varies() || count < kFewestToAgree) return false;
  return distance <=
         (count < kFewestToAgreeLoosely ? kConvincingDistanceOfFew : kConvincingDistance);
}

std::string_view MatchScore::layout() const {
  const DeviceLayout* layout = candidate->layout ? candidate->layout : reference->layout;
  return layout ? std::string_view(layout->name) : "";
}

std::optional<MatchScore> best_score(const Fingerprint& reference, const Fingerprint& candidate,
                                     std::string_view usual_layout) {
  std::optional<MatchScore> best;
  const bool reference_first = known_detail(reference) >= known_detail(candidate);
  for (const bool reference_leads : {reference_first, !reference_first}) {
    const Fingerprint& leader = reference_leads ? reference : candidate;
    const Fingerprint& follower = reference_leads ? candidate : reference;
    for (const ReadingOption& option : reading_options(follower, leader, usual_layout)) {
      MatchScore score{leader.views.data(), option.view};
      if (!reference_leads) std::swap(score.reference, score.candidate);
      if (reference.sample == candidate.sample) {
        score.distance = distance_between(*score.reference, *score.candidate);
      }
      const bool wins = best ? score.is_convincing() &&
                                   score.distance < best->distance / 2 - kUnusualReadingDistance
                             : score.is_convincing() || !option.needs_evidence;
      if (wins) best = score;
    }
  }
  return best;
}

}  // namespace quantscope::dumps
