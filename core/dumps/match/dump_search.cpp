// Scores a file against a step's expected values. Each type and layout that gives the file the
// step's size is ranked by rank correlation. The best are then fitted: with the stated encoding if
// that explains the codes, and else with a fitted one.

#include "core/dumps/match/dump_search.h"

#include <cmath>

#include "core/base/error.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/names.h"
#include "core/graph/operators.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

Extent extent_of_elements(const Tensor& elements) {
  const auto of = [](auto codes) {
    const auto [least, most] = std::ranges::minmax(codes);
    return Extent{static_cast<float>(least), static_cast<float>(most)};
  };
  if (elements.type() == ElementType::int8) return of(elements.values<int8_t>());
  if (elements.type() == ElementType::uint8) return of(elements.values<uint8_t>());
  return extent_of(elements);
}

/// The file's own type or the narrowest that holds its numbers, if they are all whole.
ElementType code_type_of(ElementType own, std::span<const float> numbers, Extent extent) {
  using enum ElementType;
  if (is_integer(own) && bits_of(own) <= 16) return own;
  if (!std::ranges::all_of(numbers, [](float n) { return n == std::round(n); })) return undefined;
  for (const ElementType type : {int8, uint8, int16, uint16, int32}) {
    if (extent.min >= lowest_of(type) && extent.max <= highest_of(type)) return type;
  }
  return undefined;
}

double overshoot_of(Extent stored, Extent expected, const ValueToCode& to_code, double unit) {
  // The expected extent includes 0.
  const double low = std::min<double>(stored.min, to_code(0));
  const double high = std::max<double>(stored.max, to_code(0));
  return std::max(std::abs(low - to_code(expected.min)), std::abs(high - to_code(expected.max))) /
         unit;
}

std::string layout_key(const DeviceLayout& layout) {
  return layout.name.substr(0, layout.name.find(':')) + std::to_string(layout.shape.size());
}

}  // namespace

Expected::Expected(const Step& of, const Tensor& tensor)
    : step(&of),
      shape(tensor.shape()),
      values(excerpt(tensor)),
      is_integer(!is_float(tensor.type())) {
  if (!values.empty()) extent = extent_of(tensor);
}

double Match::evidence() const {
  return fit.evidence - (scale_source == ScaleSource::fitted ? kEvidenceCostOfFitting : 0);
}

bool Match::is_convincing() const {
  return evidence() >= kLeastEvidence && (fit.explained > kConvincingShare || fit.is_tight() ||
                                          correlation >= kConvincingCorrelation);
}

void Match::swap_encodings() {
  std::swap(reading.encoding, contradicted);
  std::swap(scale_source, contradicted_source);
}

Encoding as_type(Encoding encoding, ElementType type) {
  encoding.zero_points[0] += static_cast<float>(lowest_of(type) - lowest_of(encoding.type));
  encoding.type = type;
  return encoding;
}

bool much_the_same(const Encoding& a, const Encoding& b) {
  const auto zero_gap = [&](const Encoding& other) {
    return std::abs(a.zero_points[0] - other.zero_points[0]);
  };
  return bits_of(a.type) == bits_of(b.type) &&
         std::abs(a.scales[0] / b.scales[0] - 1) < kSimilarScale &&
         zero_gap(as_type(b, a.type)) <= highest_of(a.type) / 100;
}

DumpSearch::DumpSearch(const Dump& dump, const DumpSample& sample,
                       std::vector<const MapEntry*> given)
    : sample_(sample), given_(std::move(given)), failures_(sample.tensors.size()) {
  for (const auto& [name, encoding] : dump.encodings) {
    side_encodings_.emplace(unmangled(name), encoding);
  }
}

size_t DumpSearch::format_count(const Reading& reading) const {
  size_t count = 0;
  for (const std::string& key : {std::string(name_of(reading.type)), layout_key(reading.layout)}) {
    if (const auto found = format_counts_.find(key); found != format_counts_.end())
      count += found->second;
  }
  return is_padded(reading.layout) && !format_counts_.contains("padded") ? 0 : count;
}

void DumpSearch::learn(const Match& match) {
  ++format_counts_[std::string(name_of(match.reading.type))];
  const DeviceLayout& layout = match.reading.layout;
  if (match.reading.encoding && match.fit.is_tight() &&
      element_count(layout.shape) >= kFewestToShowTruncation) {
    truncation_votes_ += match.fit.drift < kTruncationDrift ? 1 : -1;
  }
  if (const std::optional<Encoding>& encoding = match.reading.encoding) {
    symmetry_votes_ += encoding->zero_points[0] == middle_of(encoding->type) ? 1 : -1;
  }
  if (match.scale_source == ScaleSource::model) ++model_scales_kept_;
  if (match.contradicted && match.scale_source == ScaleSource::fitted) ++stated_scales_broken_;
  if (is_padded(layout)) ++format_counts_["padded"];
  if (layouts_filling(layout.shape, element_count(layout.stored_shape)).size() > 1) {
    ++format_counts_[layout_key(layout)];
  }
}

bool DumpSearch::is_usual(const Reading& reading) const {
  return format_counts_.contains(name_of(reading.type)) &&
         (!is_padded(reading.layout) || format_counts_.contains("padded"));
}

std::vector<Reading> DumpSearch::readings(size_t file, const Shape& shape) const {
  const MapEntry none;
  const MapEntry& given = given_[file] ? *given_[file] : none;
  std::vector<Reading> found = possible_readings(sample_.tensors[file], shape, given.layout);
  if (sample_.tensors[file].type == ElementType::undefined && !given.type.empty()) {
    std::erase_if(found, [&](const Reading& each) { return name_of(each.type) != given.type; });
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](const Reading& each) { return format_count(each); });
  return found;
}

const std::vector<DumpSearch::View>& DumpSearch::views(size_t file, const Shape& shape) {
  if (view_count_ > kMostCachedExcerpts) {
    std::erase_if(views_, [&](const auto& entry) { return entry.first != shape; });
    view_count_ = 0;
  }
  const auto [entry, is_new] = views_[shape].try_emplace(file);
  std::vector<View>& made = entry->second;
  if (!is_new || !failures_[file].empty()) return made;
  const std::vector<Reading> possible = readings(file, shape);
  if (possible.empty()) return made;

  const DumpTensor& dumped = sample_.tensors[file];
  const std::vector<size_t> places = excerpt_places(element_count(shape));
  try {
    const Tensor read = dumped.read();
    for (const Reading& reading : possible) {
      const Tensor elements = as_elements(dumped, read, reading);
      std::vector<size_t> offsets;
      for (const size_t place : places) offsets.push_back(reading.layout.offset_of(place));
      std::vector<float> numbers = excerpt(elements, offsets);
      const Extent extent = extent_of_elements(elements);
      const ElementType code_type = code_type_of(reading.type, numbers, extent);
      made.push_back({reading, std::move(numbers), code_type, extent});
    }
  } catch (const InputError& error) {
    failures_[file] = error.cause();
  }
  view_count_ += made.size();
  return made;
}

std::optional<Encoding> DumpSearch::listed(size_t file, const Step& step) const {
  if (side_encodings_.empty()) return std::nullopt;
  const DumpTensor& dumped = sample_.tensors[file];
  std::vector<std::string> names = step.aliases;
  if (!dumped.names_node) names.insert(names.begin(), dumped.name);
  for (const std::string& name : names) {
    const auto side = side_encodings_.find(unmangled(name));
    if (side != side_encodings_.end()) return side->second;
  }
  return std::nullopt;
}

std::vector<std::pair<Encoding, ScaleSource>> DumpSearch::stated(size_t file, const View& view,
                                                                 const Step& step) const {
  if (const MapEntry* given = given_[file]; given && given->scale) {
    const auto zero_point = static_cast<double>(given->zero_point.value_or(0));
    return {{one_scale(view.code_type, *given->scale, zero_point), ScaleSource::user}};
  }
  std::vector<std::pair<Encoding, ScaleSource>> found;
  const auto add = [&](const Encoding& encoding, ScaleSource source) {
    // Text, and floats, do not tell which type their codes had.
    if (view.code_type != view.reading.type || encoding.type == view.code_type) {
      found.emplace_back(encoding, source);
    }
    if (encoding.type == view.code_type || bits_of(encoding.type) != bits_of(view.code_type))
      return;
    found.emplace_back(as_type(encoding, view.code_type), source);
  };
  const DumpTensor& dumped = sample_.tensors[file];
  if (dumped.encoding) add(*dumped.encoding, ScaleSource::vendor);
  if (const auto side = listed(file, step); side && found.empty()) add(*side, ScaleSource::vendor);
  if (step.encoding && found.empty()) add(*step.encoding, ScaleSource::model);
  return found;
}

Match DumpSearch::as_numbers(size_t file, const View& view, const Expected& expected) const {
  ValueGrid grid{.unit = 0.5};
  if (!expected.is_integer) {
    std::optional<Encoding> own = sample_.tensors[file].encoding;
    if (!own) own = listed(file, *expected.step);
    grid = find_grid(Tensor::of({std::ssize(view.numbers)}, view.numbers),
                     own ? own : expected.step->encoding);
  }
  const ValueToCode to_code{.low = grid.low, .high = grid.high};
  return {.file = file,
          .reading = view.reading,
          .fit = measure_fit(expected.values, view.numbers, to_code, grid.unit),
          .correlation = correlation(expected.values, view.numbers),
          .overshoot = overshoot_of(view.extent, expected.extent, {}, grid.unit),
          .is_quantized = grid.step > 0};
}

Match DumpSearch::as_codes(size_t file, const View& view, const Expected& expected) const {
  const auto under = [&](const Encoding& encoding, ScaleSource source) {
    // Of 16 bits, the lowest few are noise on any device.
    const auto [least, most] = std::ranges::minmax(view.numbers);
    const double unit = std::max(1.0, (double{most} - least) * kFinestShare);
    Match match{
        .file = file,
        .reading = view.reading,
        .scale_source = source,
        .fit = measure_fit(expected.values, view.numbers, ValueToCode::of(encoding), unit),
        .correlation = correlation(expected.values, view.numbers),
        .overshoot = overshoot_of(view.extent, expected.extent, ValueToCode::of(encoding), unit),
        .is_quantized = true};
    match.reading.encoding = encoding;
    return match;
  };
  std::optional<Match> as_stated;
  for (const auto& [encoding, source] : stated(file, view, *expected.step)) {
    Match match = under(encoding, source);
    if (!as_stated || match.fit.evidence > as_stated->fit.evidence) as_stated = std::move(match);
  }
  const bool is_users = as_stated && as_stated->scale_source == ScaleSource::user;
  if (is_users ? given_[file]->zero_point.has_value()
               : as_stated && as_stated->fit.far < kFewUnexplained) {
    return *as_stated;
  }
  const FitHints hints{
      .drift = truncates() ? -0.5 : 0,
      .is_never_negative = expected.extent.min == 0 &&
                           is_one_of(expected.step->op_type(),
                                     {"Relu", "Clip", "Sigmoid", "HardSigmoid", "Softmax"})};
  Match fitted = under(fit_encoding(expected.values, view.numbers, view.code_type, hints),
                       ScaleSource::fitted);
  if (!as_stated) return fitted;
  const Encoding& encoding = as_stated->reading.encoding.value();
  if (is_users) {
    const Match shifted = under(one_scale(encoding.type, encoding.scales[0],
                                          fitted.reading.encoding.value().zero_points[0]),
                                ScaleSource::user);
    const bool is_better =
        shifted.is_convincing() && shifted.fit.is_clearly_better_than(as_stated->fit);
    return is_better ? shifted : *as_stated;
  }
  if (!fitted.is_convincing() || much_the_same(encoding, fitted.reading.encoding.value()) ||
      fitted.fit.misfit > kMisfitToContradict * as_stated->fit.misfit) {
    return *as_stated;
  }
  fitted.contradicted = encoding;
  fitted.contradicted_source = as_stated->scale_source;
  return fitted;
}

Match DumpSearch::match_view(size_t file, const View& view, const Expected& expected) const {
  if (expected.is_integer || view.code_type == ElementType::undefined) {
    return as_numbers(file, view, expected);
  }
  if (!is_float(view.reading.type)) return as_codes(file, view, expected);
  // Some tools write codes as floats. An input of whole numbers, though, is usually raw pixels.
  Match numbers = as_numbers(file, view, expected);
  if (numbers.fit.is_tight()) return numbers;
  Match codes = as_codes(file, view, expected);
  const bool excuses_input = expected.step->is_input() && codes.scale_source == ScaleSource::fitted;
  return codes.is_convincing() && !numbers.is_convincing() && !excuses_input ? codes : numbers;
}

std::optional<Match> DumpSearch::match(size_t file, const Expected& expected) {
  if (expected.values.empty()) return std::nullopt;
  std::vector<std::pair<const View*, double>> ranked;
  double highest = -1;
  for (const View& view : views(file, expected.shape)) {
    ranked.emplace_back(&view, concordance(expected.values, view.numbers).overall);
    highest = std::max(highest, ranked.back().second);
  }
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](const auto& each) { return format_count(each.first->reading); });
  std::optional<Match> best;
  double best_score = 0;
  for (const auto& [view, agreement] : ranked) {
    if (best && agreement < highest - kConcordanceMargin) continue;
    Match match = match_view(file, *view, expected);
    const bool is_informative =
        match.is_convincing() || match.fit.is_tight() || agreement > 2 * kLeastConcordance;
    const double score =
        match.fit.explained - (match.overshoot > kWrongSignCodes ? 2 * kUnusualReadingMargin : 0);
    if (best && !(is_informative && score > best_score + kUnusualReadingMargin)) continue;
    // Codes of one sign read just as well with the other, if the zero point may be anything.
    if (best && match.contradicted && !best->contradicted &&
        best->fit.explained > match.fit.explained - kUnusualReadingMargin)
      continue;
    best = std::move(match);
    best_score = score;
  }
  return best;
}

std::vector<Match> DumpSearch::likely(std::span<const size_t> files, const Expected& expected) {
  if (expected.values.empty()) return {};
  std::vector<std::pair<double, size_t>> ranked;
  for (const size_t file : files) {
    double highest = -1;
    for (const View& view : views(file, expected.shape)) {
      highest = std::max(highest, concordance(expected.values, view.numbers).overall);
    }
    if (highest >= kLeastConcordance) ranked.emplace_back(-highest, file);
  }
  std::ranges::sort(ranked);
  std::vector<Match> matches;
  for (const auto& [lack, file] : ranked) {
    if (matches.size() == kMostLikelyFiles || lack > ranked[0].first + kConcordanceMargin) break;
    matches.push_back(match(file, expected).value());
  }
  return matches;
}

std::optional<Match> DumpSearch::assume(size_t file, const Reading& reading,
                                        const Expected& expected) {
  for (const View& view : views(file, expected.shape)) {
    if (view.reading.type != reading.type || view.reading.layout.name != reading.layout.name) {
      continue;
    }
    Match match = match_view(file, view, expected);
    if (match.scale_source == ScaleSource::fitted && !match.is_convincing() &&
        !match.fit.is_tight()) {
      match.reading.encoding =
          guess_encoding(expected.values, view.numbers, view.code_type, symmetry_votes_ > 0);
    }
    return match;
  }
  return std::nullopt;
}

}  // namespace quantscope::dumps
