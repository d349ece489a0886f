#include "core/dumps/match/two_dumps/fingerprint.h"

#include <tuple>

#include "core/base/error.h"
#include "core/dumps/match/code_fit.h"
#include "core/dumps/match/two_dumps/headerless.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

constexpr size_t kPlaces = 512;

/// Only the places looked at are converted: the whole tensor may be large.
Glimpse glimpse_of(const Tensor& stored, const DeviceLayout* layout) {
  constexpr uint64_t kPrime = 2654435761;
  const size_t elements = layout ? element_count(layout->shape) : stored.size();
  std::vector<size_t> places;
  for (size_t i = 0; i < std::min(elements, kPlaces); ++i) {
    const auto index = static_cast<size_t>(i * kPrime % elements);
    places.push_back(layout ? layout->offset_of(index) : index);
  }
  Glimpse glimpse{stored.type(), layout};
  glimpse.sketch.elements = elements;
  glimpse.sketch.values = excerpt(stored, places);
  return glimpse;
}

std::vector<ElementType> possible_types(const Tensor& bytes) {
  using enum ElementType;
  std::vector types = {guess_type(bytes.bytes())};
  for (const ElementType type : {int8, uint8, int16, uint16, float16, float32}) {
    if (type != types[0] && bytes.size() % (bits_of(type) / 8) == 0) types.push_back(type);
  }
  return types;
}

double distance_between(const Glimpse& a, const Glimpse& b) {
  if (is_float(a.type) && is_float(b.type)) return 1 - align::likeness(a.sketch, b.sketch);
  if (a.sketch.values == b.sketch.values) return 0;
  // No scale or zero point changes a correlation.
  return std::max(1 - correlation(a.sketch.values, b.sketch.values), 0.0);
}

/// A reading of one tensor that gives it the size of the other, as that one is.
struct Way {
  const Glimpse* glimpse;
  bool needs_evidence;
  std::tuple<bool, bool, bool, bool> oddness;
};

std::vector<Way> ways_to_read(const Fingerprint& follower, const Fingerprint& leader,
                              std::string_view usual_layout) {
  const Glimpse& lead = leader.glimpses[0];
  const Glimpse& plain = follower.glimpses[0];
  const std::optional<Shape>& shape = leader.tensor->shape;
  std::vector<Way> ways;
  for (const Glimpse& glimpse : follower.glimpses) {
    if (glimpse.sketch.elements != lead.sketch.elements) continue;
    if (glimpse.layout && glimpse.layout->shape != shape) continue;
    const Shape stored = glimpse.layout ? glimpse.layout->stored_shape : shape.value_or(Shape{});
    const std::string_view name = glimpse.layout ? std::string_view(glimpse.layout->name) : "";
    const bool shaped_so =
        follower.tensor->shape && same_but_for_ones(stored, *follower.tensor->shape);
    const bool usual = name == usual_layout;
    const bool padded = glimpse.layout && element_count(stored) != glimpse.sketch.elements;
    const bool odd_type = glimpse.type != lead.type && glimpse.type != plain.type;
    ways.push_back({&glimpse,
                    odd_type || (padded && !shaped_so && !usual),
                    {glimpse.type != lead.type, glimpse.type != plain.type, !shaped_so, !usual}});
  }
  std::ranges::stable_sort(ways, {}, &Way::oddness);
  return ways;
}

/// How much its dump says about it.
int standing(const Fingerprint& portrait) {
  return (portrait.tensor->shape ? 2 : 0) + (portrait.tensor->type != ElementType::undefined);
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
    glimpses.push_back(glimpse_of(typed, nullptr));
    for (const DeviceLayout& layout : other_side.layouts_of(typed.size())) {
      glimpses.push_back(glimpse_of(typed, &layout));
    }
  };
  if (dumped.type != ElementType::undefined) {
    add(stored);
    return;
  }
  for (const ElementType type : possible_types(stored)) add(reinterpreted(stored, type));
}

bool Accord::convinces() const {
  const size_t count = reference->sketch.values.size();
  if (!reference->sketch.varies() || count < 4) return false;
  return distance <= (count < 32 ? 0.05 : 0.2);
}

std::string_view Accord::layout() const {
  const DeviceLayout* layout = candidate->layout ? candidate->layout : reference->layout;
  return layout ? std::string_view(layout->name) : "";
}

std::optional<Accord> best_accord(const Fingerprint& reference, const Fingerprint& candidate,
                                  std::string_view usual_layout) {
  std::optional<Accord> best;
  const bool reference_first = standing(reference) >= standing(candidate);
  for (const bool reference_leads : {reference_first, !reference_first}) {
    const Fingerprint& leader = reference_leads ? reference : candidate;
    const Fingerprint& follower = reference_leads ? candidate : reference;
    for (const Way& way : ways_to_read(follower, leader, usual_layout)) {
      Accord accord{leader.glimpses.data(), way.glimpse};
      if (!reference_leads) std::swap(accord.reference, accord.candidate);
      if (reference.sample == candidate.sample) {
        accord.distance = distance_between(*accord.reference, *accord.candidate);
      }
      // An odder reading has to be clearly better, and more so the better the plainer one is.
      const bool wins = best ? accord.convinces() && accord.distance < best->distance / 2 - 0.01
                             : accord.convinces() || !way.needs_evidence;
      if (wins) best = accord;
    }
  }
  return best;
}

}  // namespace quantscope::dumps
