// Among several layers in the same place, the one with the highest score is paired:
//
//   2 · likeness of the constants + likeness of the values + ¼ (same attributes) + ¼ (same name)
//
// Constants count double because an earlier fault may have destroyed the values. Likeness is
// defined in sketch.cpp. Both models must have been probed on the same sample.

#include "core/align/evidence.h"

#include <array>

#include "core/tensor/layout.h"

namespace quantscope::align {
namespace {

std::string_view without_suffix(std::string_view name) {
  for (const std::string_view suffix :
       {"_QuantizeLinear_Input", "_QuantizeLinear_Output", "_quantized", "_quant", "_Q4", "_Q8"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

double turned_likeness(const Probe& a, const Probe& b) {
  return a.channel_axis == 1U ? likeness(a.sketch, b.as_channels_first)
                              : likeness(a.as_channels_first, b.sketch);
}

}  // namespace

Shape Evidence::axes(size_t r, size_t c) const {
  const Probe& a = reference_.probe_of(r);
  const Probe& b = candidate_.probe_of(c);
  if (a.shape.size() != 4 || b.shape.size() != 4 || reference_.layers()[r].is_input()) return {};
  const bool is_last = a.channel_axis == 1U && b.channel_axis == 3U;
  if (!is_last && !(a.channel_axis == 3U && b.channel_axis == 1U)) return {};
  const Shape& order = is_last ? kToChannelsFirst : kToChannelsLast;
  const std::optional<Encoding>& encoding = candidate_.stored(c).encoding;
  if (transposed_shape(b.shape, order) != a.shape || (encoding && !encoding->per_tensor()))
    return {};
  // Where both readings fit the shape, the axes of the channels may be wrong guesses.
  const bool is_closer = turned_likeness(a, b) > likeness(a.sketch, b.sketch);
  return a.shape != b.shape || is_closer ? order : Shape();
}

bool Evidence::comparable(size_t r, size_t c) const {
  const Probe& a = reference_.probe_of(r);
  const Probe& b = candidate_.probe_of(c);
  if (!a.is_numeric || !b.is_numeric || a.is_blocked || b.is_blocked) return false;
  if (a.essential_shape() == b.essential_shape() || !axes(r, c).empty()) return true;
  if (reference_.layers()[r].data_shapes_it && candidate_.layers()[c].data_shapes_it)
    return a.shape.size() == b.shape.size();
  // A Gemm that stands for a MatMul has the leading axes merged.
  const auto channels_last = [](const Probe& probe) {
    return probe.channel_axis && *probe.channel_axis + 1 == probe.shape.size();
  };
  const bool from_gemm =
      reference_.layers()[r].op_type() == "Gemm" || candidate_.layers()[c].op_type() == "Gemm";
  return from_gemm && channels_last(a) && channels_last(b) && a.shape.back() == b.shape.back() &&
         a.sketch.elements == b.sketch.elements;
}

bool Evidence::same_kind(size_t r, size_t c) const {
  const Layer& a = reference_.layers()[r];
  const Layer& b = candidate_.layers()[c];
  return a.kind() == b.kind() && a.output_index == b.output_index;
}

bool Evidence::same_name(size_t r, size_t c) const {
  const Layer& a = reference_.layers()[r];
  const Layer& b = candidate_.layers()[c];
  if (without_suffix(a.tensor) == without_suffix(b.tensor) ||
      reference_.stored(r).name == candidate_.stored(c).name) {
    return true;
  }
  return same_kind(r, c) && !a.is_input() && !a.head().name.empty() &&
         without_suffix(a.head().name) == without_suffix(b.head().name);
}

double Evidence::values(size_t r, size_t c) const {
  const Probe& a = reference_.probe_of(r);
  const Probe& b = candidate_.probe_of(c);
  return axes(r, c).empty() ? likeness(a.sketch, b.sketch) : turned_likeness(a, b);
}

const Sketch& Evidence::sketch(const ProbedModel& model, Sketches& cache,
                               const std::string& weight) {
  const auto [entry, is_new] = cache.try_emplace(weight);
  if (!is_new) return entry->second;
  if (const std::optional<Weight> read = model.weights().read(weight)) {
    Tensor values = read->values();
    // Gemm and MatMul may hold one matrix either way round.
    if (values.rank() == 2 && values.shape()[0] > values.shape()[1]) {
      values = transpose(values, std::array<int64_t, 2>{1, 0});
    }
    entry->second = Sketch(values);
  }
  return entry->second;
}

double Evidence::constants(size_t r, size_t c) {
  const std::vector<std::string>& a = reference_.layers()[r].constants;
  const std::vector<std::string>& b = candidate_.layers()[c].constants;
  const size_t count = std::min(a.size(), b.size());
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const Sketch& x = sketch(reference_, reference_weights_, a[i]);
    const Sketch& y = sketch(candidate_, candidate_weights_, b[i]);
    const double alike = likeness(x, y);
    // Rescaled weights keep their signs. They score a little lower than equal weights.
    sum += std::max(alike, 0.95 * sign_correlation(x, y).value_or(-1));
  }
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

bool Evidence::same_weights(size_t r, size_t c) {
  const std::vector<std::string>& a = reference_.layers()[r].constants;
  const std::vector<std::string>& b = candidate_.layers()[c].constants;
  if (a.empty() || b.empty()) return false;
  const Sketch& x = sketch(reference_, reference_weights_, a[0]);
  const Sketch& y = sketch(candidate_, candidate_weights_, b[0]);
  const auto negatives = std::ranges::count_if(x.values, [](float value) { return value < 0; });
  // Signs say nothing of weights that are nearly all positive, as a normalization's are.
  const bool mixed_signs =
      std::abs(2 * negatives - std::ssize(x.values)) < std::ssize(x.values) / 2;
  return mixed_signs && sign_correlation(x, y).value_or(0) > 0.75;
}

double Evidence::score(size_t r, size_t c) {
  const bool same_attributes =
      reference_.layers()[r].head().attributes == candidate_.layers()[c].head().attributes;
  return 2 * constants(r, c) + values(r, c) + (same_attributes ? 0.25 : 0) +
         (same_name(r, c) ? 0.25 : 0);
}

}  // namespace quantscope::align
