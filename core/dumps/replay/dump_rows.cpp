#include "core/dumps/replay/dump_rows.h"

#include <cmath>
#include <format>

#include "core/align/nearest.h"
#include "core/analysis/judging/divergence.h"
#include "core/base/strings.h"
#include "core/graph/operators.h"

namespace quantscope::dumps {

DumpRows::DumpRows(const SteppedModel& model, std::vector<bool> has_file)
    : model_(model), row_of_(model.size()) {
  for (size_t step = 0; step < model.size(); ++step) {
    for (size_t earlier = model[step].head; has_file[step] && earlier <= step; ++earlier) {
      if (has_file[earlier]) row_of_[earlier] = step;
    }
  }
}

std::vector<size_t> DumpRows::nearest_rows(size_t from, std::vector<size_t> Step::* edges,
                                           size_t most) const {
  return align::nearest(model_.steps(), from, edges, most,
                        [&](size_t step) { return is_row(step); });
}

std::optional<size_t> DumpRows::holder_of(size_t step) const {
  while (!row_of_[step]) {
    const Step& it = model_[step];
    const bool keeps_values =
        it.rearranges() || is_one_of(it.op_type(), {"Identity", "DequantizeLinear"});
    if (it.operands.size() != 1 || !keeps_values) return std::nullopt;
    step = it.operands[0];
  }
  return step;
}

LayerResult DumpRows::describe(size_t step, const DumpAlignment& alignment) const {
  const size_t first = model_[step].head;
  const Step& head = model_[first];
  LayerResult row{.tensor = model_[step].tensor,
                  .node = head.is_input() ? head.tensor : head.node->label(),
                  .op_type = std::string(head.op_type())};
  for (size_t each = first; each <= step; ++each) {
    std::ranges::copy(model_[each].nodes, std::back_inserter(row.nodes));
  }
  for (const size_t input : nearest_rows(first, &Step::operands, SIZE_MAX)) {
    row.inputs.push_back(model_[input].tensor);
  }
  row.distribution.shape = alignment.shapes[step];
  if (const std::optional<StepFile>& file = alignment.files[step]) {
    row.candidate_tensor = file->dumped->path;
    row.method = file->method;
    row.dumped = file->described;
  }
  return row;
}

std::vector<Unmatched> DumpRows::layers_without_file() const {
  std::vector<Unmatched> unmatched;
  for (size_t step = 0; step < model_.size(); ++step) {
    if (model_[step].tail != step || row_of_[step]) continue;
    std::string reason = std::format("no file was paired with this {}", model_[step].op_type());
    for (const size_t next : nearest_rows(step, &Step::readers, 1)) {
      const bool computes = !model_[step].is_input() && !model_[step].rearranges();
      if (computes) reason += std::format("{}'{}'", kMeasuredAsPartOf, model_[next].tensor);
    }
    unmatched.push_back({Side::reference, model_[step].tensor, std::move(reason)});
  }
  return unmatched;
}

std::vector<Unmatched> DumpRows::spare_files(const DumpAlignment& alignment) const {
  std::vector<Unmatched> unmatched;
  for (size_t step = 0; step < model_.size(); ++step) {
    const std::optional<StepFile>& file = alignment.files[step];
    if (!file || row_of_[step]) continue;
    unmatched.push_back(
        {Side::candidate, file->dumped->path,
         std::format("it holds '{}', for which the other dump has no file", model_[step].tensor)});
  }
  return unmatched;
}

std::vector<std::string> DumpRows::notes() const {
  size_t inner = 0;
  for (size_t step = 0; step < model_.size(); ++step)
    inner += row_of_[step] && !is_row(step) ? 1 : 0;
  if (inner == 0) return {};
  return {
      std::format("The map also pairs {} from within a layer, as between a Conv and its Relu. The "
                  "layer's row stands for both.",
                  counted(inner, "file"))};
}

std::vector<bool> paired_steps(const DumpAlignment& alignment) {
  std::vector<bool> paired;
  for (const std::optional<StepFile>& file : alignment.files) paired.push_back(file.has_value());
  return paired;
}

std::vector<MapEntry> map_of(const SteppedModel& model, const DumpAlignment& alignment) {
  std::vector<MapEntry> map;
  for (size_t step = 0; step < model.size(); ++step) {
    const std::optional<StepFile>& file = alignment.files[step];
    if (!file) continue;
    // The reader may have undone a layout already, and a map's is undone after that.
    MapEntry& line = map.emplace_back(
        file->dumped->path, model[step].tensor, file->described.type,
        file->dumped->restored ? file->reading.layout.name : file->described.layout);
    line.basis = file->described.basis;
    if (const std::optional<Encoding>& encoding = file->reading.encoding) {
      line.scale = encoding->scales[0];
      line.zero_point = std::llround(encoding->zero_points[0]);
    }
  }
  for (const Unmatched& file : alignment.unpaired)
    map.push_back({.file = file.name, .basis = file.reason});
  return map;
}

std::string_view computing_op(const SteppedModel& model, size_t step) {
  const auto passes_on = [](const Step& it) {
    return it.operands.size() == 1 &&
           (it.rearranges() ||
            is_one_of(it.op_type(), {"Resize", "Cast", "QuantizeLinear", "DequantizeLinear"}));
  };
  while (passes_on(model[step])) step = model[step].operands[0];
  return model[model[step].head].op_type();
}

}  // namespace quantscope::dumps
