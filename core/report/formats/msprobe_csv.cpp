#include "core/report/formats/msprobe_csv.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/report/formats/csv.h"

namespace quantscope::report {
namespace {

constexpr std::string_view kHeader =
    "Index,OpType,NPUDump,DataType,Address,GroundTruth,DataType,TensorIndex,Shape,"
    "CosineSimilarity,MaxAbsoluteError,AccumulatedRelativeError,RelativeEuclideanDistance,"
    "KullbackLeiblerDivergence,StandardDeviation,MeanAbsoluteError,RootMeanSquareError,"
    "MaxRelativeError,MeanRelativeError,CompareFailReason,IsNpuOps,IsOutputNode,IsPrecisionError\n";
constexpr size_t kMetrics = 10;

/// What was not compared or is not known. Arithmetic gives "nan", in lower case.
constexpr auto kAbsent = "NaN";
/// In place of the name on the side that lacks the tensor.
constexpr auto kNobody = "*";

struct MsprobeRow {
  std::string op_type = kAbsent;
  std::string candidate = kNobody;
  std::string candidate_type = kAbsent;
  std::string reference = kNobody;
  std::string shape = kAbsent;
  std::optional<SampleMetrics> metrics;
  std::string failure;
  bool is_output = false;
};

std::string decimal(double value, int digits = 6) {
  return std::isnan(value) ? "nan" : std::format("{:.{}f}", value, digits);
}

std::string mean_and_deviation(double mean, double deviation) {
  const auto rounded = [](double value) { return decimal(std::abs(value) < 0.001 ? 0 : value, 3); };
  return "(" + rounded(mean) + ";" + rounded(deviation) + ")";
}

bool one_side_is_zero(const SampleMetrics& m) {
  return std::isnan(m.cosine) && std::isfinite(m.max_abs);
}

std::string cosine_text(const SampleMetrics& m) {
  if (m.max_abs == 0 && m.reference_mean == 0 && m.reference_std == 0) return "1.0";
  return one_side_is_zero(m) ? kAbsent : decimal(m.cosine);
}

std::vector<std::string> metric_cells(const SampleMetrics& m) {
  return {cosine_text(m),
          decimal(m.max_abs),
          decimal(m.sum_relative),
          decimal(m.relative_distance),
          decimal(m.kl_divergence),
          csv_text(mean_and_deviation(m.candidate_mean, m.candidate_std) + "," +
                   mean_and_deviation(m.reference_mean, m.reference_std)),
          decimal(m.mean_abs),
          decimal(m.rmse),
          decimal(m.max_relative),
          decimal(m.mean_relative)};
}

bool is_precision_error(const MsprobeRow& row) {
  if (!row.metrics || row.op_type == "Data" || std::isnan(row.metrics->cosine)) return false;
  const SampleMetrics& m = *row.metrics;
  return m.cosine < 0.99 || m.relative_distance > 0.05 || m.kl_divergence > 0.005 || m.rmse > 1 ||
         m.mean_relative > 1;
}

/// msprobe flags no row without a cosine, so this text is the only sign of a problem in such a row.
std::string failure_of(const std::optional<SampleMetrics>& metrics) {
  if (!metrics) return "no sample has elements of the same shape on both sides";
  if (one_side_is_zero(*metrics)) return "one side is all zeros";
  return std::isfinite(metrics->max_abs) ? "" : "the data holds NaN or infinity";
}

std::string stored_type(const LayerResult& layer) {
  if (layer.dumped) return layer.dumped->type;
  return layer.distribution.storage ? layer.distribution.storage->type : "float32";
}

MsprobeRow row_of(const LayerResult& layer, const Analysis& analysis) {
  std::string shape = describe(layer.distribution.shape);
  std::erase(shape, ' ');
  return {.op_type = layer.op_type == "Input" ? "Data" : layer.op_type,
          .candidate = layer.candidate_tensor,
          .candidate_type = stored_type(layer),
          .reference = layer.nodes.empty() ? layer.tensor : join(layer.nodes, ","),
          .shape = shape,
          .metrics = layer.first_sample,
          .failure = failure_of(layer.first_sample),
          .is_output = std::ranges::count(analysis.outputs, layer.tensor, &OutputResult::name) > 0};
}

MsprobeRow row_of(const Unmatched& unmatched) {
  MsprobeRow row{.failure = unmatched.reason};
  (unmatched.side == Side::reference ? row.reference : row.candidate) = unmatched.name;
  return row;
}

std::string line(size_t index, const MsprobeRow& row) {
  const auto answer = [](bool yes) { return yes ? "YES" : "NO"; };
  const std::vector<std::string> cells = {
      std::to_string(index),
      csv_text(row.op_type),
      csv_text(row.candidate),
      csv_text(row.candidate_type),
      kAbsent,
      csv_text(row.reference),
      row.metrics ? "float32" : kAbsent,
      row.metrics ? csv_text(row.candidate + ":output:0") : kAbsent,
      csv_text(row.shape),
      join(row.metrics ? metric_cells(*row.metrics) : std::vector<std::string>(kMetrics, kAbsent),
           ","),
      csv_text(row.failure),
      answer(row.reference == kNobody),
      answer(row.is_output),
      answer(is_precision_error(row))};
  return join(cells, ",") + "\n";
}

}  // namespace

std::string msprobe_csv(const Analysis& analysis) {
  std::string text(kHeader);
  size_t index = 0;
  for (const LayerResult& layer : analysis.layers) text += line(index++, row_of(layer, analysis));
  for (const Unmatched& unmatched : analysis.unmatched) text += line(index++, row_of(unmatched));
  return text;
}

}  // namespace quantscope::report
