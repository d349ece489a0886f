#include "core/quantize/hazards.h"

#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/calibrate/masks.h"
#include "core/encodings/grid.h"
#include "core/graph/operators.h"
#include "core/graph/transformer/masks.h"
#include "core/tensor/layout.h"

namespace quantscope::quantize {
namespace {

size_t channels_of_zeros(const LinearLayer& layer, const Graph& graph) {
  const std::span<const float> weight = layer.weight(graph).values<float>();
  std::vector<bool> is_dead(layer.matrix().outputs(), true);
  layer.matrix().for_each_kernel([&](size_t output, size_t /*input*/, size_t offset, size_t count) {
    if (is_dead[output])
      is_dead[output] =
          std::ranges::count(weight.subspan(offset, count), 0.0F) == static_cast<ptrdiff_t>(count);
  });
  return static_cast<size_t>(std::ranges::count(is_dead, true));
}

void report_dead_weights(const std::vector<Layer>& layers, const Graph& graph, Remarks& remarks) {
  size_t channels = 0;
  std::vector<std::string> weights;
  for (const Layer& layer : layers) {
    const size_t dead = layer.linear ? channels_of_zeros(*layer.linear, graph) : 0;
    channels += dead;
    if (dead > 0) weights.push_back(layer.linear->weight_name(graph));
  }
  if (channels == 0) return;
  remarks.warnings.push_back(
      std::format("Dead channels: the weights of {} are all 0, in {}. They got the scale of their "
                  "widest neighbour.",
                  counted(channels, "output channel"), first_few(weights)));
}

}  // namespace

bool is_finite(const Tensor& constant) {
  return constant.type() != ElementType::float32 ||
         std::ranges::all_of(constant.values<float>(),
                             [](float value) { return std::isfinite(value); });
}

std::vector<Layer> without_hazards(std::vector<Layer> layers, const Graph& graph,
                                   const calibrate::Statistics& statistics, bool warns_of_masks,
                                   Remarks& remarks) {
  NameSet masked = masked_tensors(graph);
  for (const auto& [name, seen] : statistics.tensors) {
    if (calibrate::shows_a_mask(seen)) masked.insert(name);
  }
  NameSet in_float;
  std::vector<std::string> broken;
  bool meets_a_mask = false;
  for (const Layer& layer : layers) {
    std::vector<std::string> tensors(results_of(layer).begin(), results_of(layer).end());
    tensors.insert(tensors.end(), layer.operands().begin(), layer.operands().end());
    if (layer.linear && !layer.linear->bias_name(graph).empty()) {
      tensors.push_back(layer.linear->bias_name(graph));
    }
    for (const std::string& name : tensors) {
      const Tensor* constant = graph.constant(name);
      const bool is_broken = constant && !masked.contains(name) && !is_finite(*constant);
      if (is_broken) broken.push_back(name);
      meets_a_mask |= masked.contains(name);
      if (is_broken || masked.contains(name) || !(constant || statistics.find(name))) {
        in_float.insert(layer.head().outputs[0]);
      }
    }
  }

  std::vector<std::string> carriers;
  for (const Node& node : graph.nodes) {
    if (masked.contains(node.outputs[0])) carriers.push_back(node.outputs[0]);
  }
  // Where results stay in float anyway, a mask changes nothing.
  if (warns_of_masks && !carriers.empty() &&
      (meets_a_mask || std::ranges::all_of(layers, &Layer::is_quantized))) {
    remarks.warnings.push_back(std::format(
        "A mask constant would dominate the range of {}, kept in float for that reason: {}.",
        counted(carriers.size(), "tensor"), first_few(carriers)));
  }
  if (!broken.empty()) {
    remarks.warnings.push_back("Constants that hold NaN or infinity keep their layers in float: " +
                               first_few(broken) + ".");
  }
  return without(std::move(layers),
                 [&](const Node& node) { return in_float.contains(node.outputs[0]); });
}

void report_on_data(const QuantLayout& layout, const Graph& graph,
                    const calibrate::Statistics& statistics, Remarks& remarks) {
  constexpr size_t kEnoughSamples = 32;
  if (statistics.samples < kEnoughSamples) {
    remarks.warnings.push_back(std::format(
        "Calibrated on {}, which is too few to show the ranges. Give 100 or more, as varied as the "
        "real inputs.",
        counted(statistics.samples, "sample")));
  }
  std::vector<std::string> non_finite;
  std::vector<std::string> dead;
  size_t dead_channels = 0;
  for (const std::string& name : activations_of(layout.layers, graph)) {
    const calibrate::TensorStatistics& seen = statistics.tensors.at(name);
    if (seen.non_finite() > 0) {
      non_finite.push_back(name);
    } else if (seen.extent() == Range()) {
      dead.push_back(name);
    } else {
      dead_channels += std::ranges::count_if(
          seen.histograms, [](const FloatHistogram& each) { return each.lowest == each.highest; });
    }
  }
  if (!non_finite.empty()) {
    remarks.warnings.push_back(
        std::format("Non-finite values (NaN or infinity) appeared in {}, first in '{}', and were "
                    "left out of the "
                    "ranges. Codes cannot hold them: correct the data or the model.",
                    counted(non_finite.size(), "tensor"), non_finite.front()));
  }
  if (!dead.empty()) {
    remarks.warnings.push_back(
        "No range is known for tensors that were 0 in every sample, so they "
        "got the scale 1: " +
        first_few(dead) + ".");
  }
  if (dead_channels > 0) {
    remarks.notes.push_back(
        std::format("Dead channels, which were 0 in every sample: {}.", dead_channels));
  }
  report_dead_weights(layout.layers, graph, remarks);
}

void report_unsettled_ranges(const QuantLayout& layout, const Encodings& without_held_out,
                             const Encodings& with_all, Remarks& remarks) {
  // A power of two can double on the slightest growth.
  const double much = layout.settings.scheme.activations.power_of_two ? 2 : 1.5;
  std::vector<std::string> unsettled;
  for (const RangeGroup& group : layout.groups) {
    const std::string& name = group.deciders.front();
    const auto before = without_held_out.tensors.find(name);
    if (before != without_held_out.tensors.end() &&
        with_all.tensors.at(name).scales[0] > much * before->second.scales[0]) {
      unsettled.push_back(name);
    }
  }
  if (unsettled.empty()) return;
  remarks.warnings.push_back(std::format(
      "The ranges have not settled: the held-out samples widened {} of {} by more than half ({}). "
      "Give more samples.",
      unsettled.size(), layout.groups.size(), first_few(unsettled)));
}

void report_harmless_clipping(const QuantLayout& layout, const calibrate::Statistics& statistics,
                              const Encodings& encodings, Remarks& remarks) {
  std::vector<std::string> clipped;
  for (const RangeGroup& group : layout.groups) {
    const std::string& name = group.deciders.front();
    const auto encoding = encodings.tensors.find(name);
    if (encoding == encodings.tensors.end()) continue;
    const Range seen = statistics.tensors.at(name).extent();
    const Range reach = reach_of(encoding->second);
    const double step = encoding->second.scales[0];
    if (seen.min < std::min(reach.min - step, group.relevant.min) ||
        seen.max > std::max(reach.max + step, group.relevant.max)) {
      clipped.push_back(name);
    }
  }
  if (clipped.empty()) return;
  remarks.notes.push_back(
      std::format("Clipped on purpose where the next function saturates, which lowers no SQNR but "
                  "their own: {} ({}).",
                  counted(clipped.size(), "tensor"), first_few(clipped)));
}

void report_subgraphs(const Graph& graph, Remarks& remarks) {
  for (const Node& node : graph.nodes) {
    size_t layers = 0;
    for_each_graph({.nodes = {node}}, [&](const Graph& part) {
      layers += std::ranges::count_if(part.nodes, [](const Node& inner) {
        return multiplies_matrices(inner.op_type) ||
               is_one_of(inner.op_type, {"LSTM", "GRU", "RNN"});
      });
    });
    if (!node.has_subgraphs() || layers == 0) continue;
    remarks.warnings.push_back(
        std::format("The network inside the {} node '{}' is left in float: {} with weights. Export "
                    "the branch or "
                    "body that you deploy as a model of its own.",
                    node.op_type, node.label(), counted(layers, "layer")));
  }
}

}  // namespace quantscope::quantize
