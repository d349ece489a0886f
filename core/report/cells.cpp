#include "core/report/cells.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"

namespace quantscope::report::outline {
namespace {

/// A bar is full at 0 dB and empty from here on, which is about the best that 8 bits can do.
constexpr double kEmptyBarDb = 50;

Tone tone_of(double sqnr_db) {
  if (sqnr_db < kDivergentSqnrDb) return Tone::bad;
  return sqnr_db < kFineSqnrDb ? Tone::warning : Tone::plain;
}

}  // namespace

Cell sqnr_cell(std::optional<double> sqnr_db) {
  if (!sqnr_db || std::isnan(*sqnr_db)) return {};
  return {*sqnr_db >= kMaxSqnrDb ? "exact" : decibels(*sqnr_db), tone_of(*sqnr_db)};
}

Cell error_cell(const ErrorFigures& error) {
  if (error.new_non_finite > 0) return {"NaN/Inf", Tone::bad, 1.0};
  Cell cell = sqnr_cell(error.sqnr_db);
  if (error.sqnr_db && !cell.text.empty()) {
    cell.bar = std::clamp(1 - *error.sqnr_db / kEmptyBarDb, 0.0, 1.0);
  }
  return cell;
}

Cell cosine_cell(std::optional<double> cosine) {
  return {cosine ? std::format("{:.4f}", *cosine) : ""};
}

Cell number_cell(std::optional<double> value) {
  return {value ? std::format("{:.3g}", *value) : ""};
}

Cell integer_cell(std::optional<int64_t> value) { return {value ? std::to_string(*value) : ""}; }

Cell share_cell(std::optional<double> share) { return {share ? percent(*share) : ""}; }

Cell agreement_cell(const OutputResult& output) {
  Cell cell = share_cell(output.agreement);
  const double agreement = output.agreement.value_or(1);
  if (agreement < kFineAgreement) cell.tone = Tone::warning;
  if (agreement < kBrokenAgreement) cell.tone = Tone::bad;
  return cell;
}

Cell interval_cell(const std::optional<Range>& interval) {
  return {interval ? percent(interval->min) + " to " + percent(interval->max) : ""};
}

Cell slice_cell(const std::optional<Slice>& slice) {
  if (!slice || slice->sqnr_db >= kMaxSqnrDb) return {};
  Cell cell = slice->collapsed ? Cell{"collapsed", Tone::bad} : sqnr_cell(slice->sqnr_db);
  if (!slice->counts) cell.tone = Tone::plain;
  cell.text += std::format(" at axis {}, index {}", slice->axis, slice->index);
  return cell;
}

Cell storage_cell(const std::optional<Storage>& storage) {
  if (!storage) return {};
  return {storage->type + (storage->granularity.empty() ? "" : " per " + storage->granularity)};
}

Cell codes_cell(const Distribution& distribution) {
  if (!distribution.codes_used) return {};
  std::string text = std::to_string(*distribution.codes_used);
  if (distribution.codes_available) text += std::format("/{}", *distribution.codes_available);
  return {text};
}

Cell replay_cell(const std::optional<Replay>& replay) {
  if (!replay) return {};
  const Tone tone = replay->diverges ? Tone::bad : Tone::plain;
  if (!std::isfinite(replay->largest)) return {"NaN/Inf", tone};
  return {std::format("{:.1f} codes", replay->largest), tone};
}

Cell differing_cell(const LayerResult& layer) {
  if (!layer.code_differences) return {};
  if (layer.code_differences->differing == 0) return {"none"};
  return {std::format("{} of {}", layer.code_differences->differing, layer.accumulated.elements)};
}

Cell differing_code_cell(const DifferingCode& code, size_t samples) {
  return {std::format("{}{}: {}, not {}",
                      samples > 1 ? std::format("sample {}, ", code.sample) : "", describe(code.at),
                      code.candidate, code.reference)};
}

Cell confidence_cell(double confidence) {
  return {std::format("{:.0f}%", 100 * confidence),
          confidence < kSureConfidence ? Tone::warning : Tone::plain};
}

std::string size_text(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? std::format("{:.1f} kB", size / 1e3) : std::format("{:.1f} MB", size / 1e6);
}

}  // namespace quantscope::report::outline
