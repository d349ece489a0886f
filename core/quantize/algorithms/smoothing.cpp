// y = x·W equals (x / s)·(diag(s)·W), for a divisor s_j of each feature j. With the step Δ of x /
// s, and the step δ_n of column n of diag(s)·W, rounding both adds about this noise to y:
//
//   Δ²/12 · Σ_j s_j² ‖W_j‖²  +  Σ_n δ_n²/12 · Σ_j variance(x_j) / s_j²
//
// The divisors are the best by that formula among SmoothQuant's, and those that narrow only the
// features beyond a threshold, as in Outlier Suppression+. Nothing is run to compare them.

#include "core/quantize/algorithms/smoothing.h"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/graph/edit.h"
#include "core/graph/operators.h"

namespace quantscope::quantize {
namespace {

/// One feature's extremes rest on a few values, and new data exceeds them by about so much.
constexpr float kRoomForNewData = 1.5F;
constexpr std::array kSmoothQuantStrengths = {0.5F, 0.8F};
/// The thresholds fall from the widest feature's size to a 256th of it, by √2 each.
constexpr int kThresholds = 16;
/// A smaller gain, of half a decibel, is not worth a multiplication at run time.
constexpr double kLeastNoiseRatio = 0.89;

class ProductNoise {
 public:
  ProductNoise(const calibrate::Features& seen, std::vector<LinearLayer> readers,
               const Graph& graph, const Scheme& scheme)
      : seen_(seen),
        readers_(std::move(readers)),
        graph_(graph),
        scheme_(scheme),
        weight_squares_(seen.lowest.size()),
        weight_sizes_(seen.lowest.size()) {
    const float lowest = std::ranges::min(seen.lowest);
    const float highest = std::ranges::max(seen.highest);
    for (size_t i = 0; i < seen.lowest.size(); ++i) {
      lows_.push_back(-std::max(kRoomForNewData * seen.lowest[i], lowest));
      highs_.push_back(std::min(kRoomForNewData * seen.highest[i], highest));
      sizes_.push_back(std::max(lows_[i], highs_[i]));
    }
    for (const LinearLayer& layer : readers_) {
      for_each_weight(layer, [&](size_t /*output*/, size_t input, float size) {
        weight_squares_[input] += size * size;
        weight_sizes_[input] = std::max(weight_sizes_[input], size);
      });
    }
  }

  /// Empty if none lower the noise enough.
  Divisors best_divisors() const {
    Divisors best;
    double least = kLeastNoiseRatio * noise(Divisors(sizes_.size(), 1));
    for (Divisors& divisors : candidates()) {
      const double own = noise(divisors);
      if (own < least) {
        least = own;
        best = std::move(divisors);
      }
    }
    return best;
  }

 private:
  template <typename Visit>
  void for_each_weight(const LinearLayer& layer, Visit visit) const {
    const float* weight = layer.weight(graph_).values<float>().data();
    layer.matrix().for_each_kernel([&](size_t output, size_t input, size_t offset, size_t /*one*/) {
      visit(output, input, std::abs(weight[offset]));
    });
  }

  std::vector<Divisors> candidates() const {
    const float widest = std::ranges::max(sizes_);
    const float floor = widest * std::exp2(-kThresholds / 2.0F);
    const float weight_floor = std::ranges::max(weight_sizes_) / 256;
    std::vector<Divisors> all;
    if (!std::isnormal(floor) || !std::isnormal(weight_floor)) return all;
    for (int step = 1; step <= kThresholds; ++step) {
      const float threshold = widest * std::exp2(static_cast<float>(-step) / 2);
      Divisors& divisors = all.emplace_back();
      for (const float size : sizes_) divisors.push_back(std::max(size / threshold, 1.0F));
    }
    for (const float strength : kSmoothQuantStrengths) {
      Divisors& divisors = all.emplace_back();
      for (size_t i = 0; i < sizes_.size(); ++i) {
        divisors.push_back(std::pow(std::max(sizes_[i], floor), strength) /
                           std::pow(std::max(weight_sizes_[i], weight_floor), 1 - strength));
      }
    }
    return all;
  }

  double noise(const Divisors& divisors) const {
    float low = 0;
    float high = 0;
    double passed_on = 0;
    double energy = 0;
    for (size_t i = 0; i < divisors.size(); ++i) {
      low = std::max(low, lows_[i] / divisors[i]);
      high = std::max(high, highs_[i] / divisors[i]);
      passed_on += weight_squares_[i] * divisors[i] * divisors[i];
      energy += seen_.variance(i) / (divisors[i] * divisors[i]);
    }
    const Grid& grid = scheme_.activations;
    const double step = (grid.symmetric ? 2 * std::max(low, high) : low + high) / grid.steps();
    return step * step * passed_on + squared_weight_steps(divisors) * energy;
  }

  double squared_weight_steps(const Divisors& divisors) const {
    double squares = 0;
    for (const LinearLayer& layer : readers_) {
      std::vector<float> largest(layer.matrix().outputs());
      for_each_weight(layer, [&](size_t output, size_t input, float size) {
        largest[output] = std::max(largest[output], size * divisors[input]);
      });
      if (scheme_.per_tensor) std::ranges::fill(largest, float{std::ranges::max(largest)});
      squares += std::inner_product(largest.begin(), largest.end(), largest.begin(), 0.0);
    }
    return squares * std::pow(2 / scheme_.weights.steps(), 2);
  }

  const calibrate::Features& seen_;
  std::vector<LinearLayer> readers_;
  const Graph& graph_;
  const Scheme& scheme_;
  // For each feature: how far its values may reach, as magnitudes, and the weights that read it.
  std::vector<float> lows_;
  std::vector<float> highs_;
  std::vector<float> sizes_;
  std::vector<double> weight_squares_;
  std::vector<float> weight_sizes_;
};

/// The constants that a normalization, or the last Mul of one that is spelled out, multiplies each
/// feature by and adds to it, if nothing else reads them. None for any other node.
std::vector<std::string> affine_constants(const Node* node, size_t width, const GraphIndex& index) {
  std::vector<std::string> names;
  if (node && (node->is("LayerNormalization") || node->is("RMSNormalization"))) {
    names.assign(node->inputs.begin() + 1, node->inputs.end());
    std::erase(names, "");
  } else if (node && node->is("Mul")) {
    names = {node->input(index.graph().constant(node->input(0)) ? 0 : 1)};
  }
  const auto is_own_vector = [&](const std::string& name) {
    const Tensor* constant = index.graph().constant(name);
    return constant && constant->shape() == Shape{static_cast<int64_t>(width)} &&
           index.sole_reader(name);
  };
  return std::ranges::all_of(names, is_own_vector) ? names : std::vector<std::string>();
}

/// A new tensor of the same type, which the readers read in the old one's place.
std::string redirect_to_copy(Graph& graph, const std::string& tensor, const std::string& wish,
                             std::span<const size_t> readers, Names& names) {
  std::string copy = names.fresh(wish);
  if (graph.types.contains(tensor)) graph.types[copy] = graph.types.at(tensor);
  for (const size_t reader : readers) redirect_reads(graph.nodes[reader], {{tensor, copy}});
  return copy;
}

}  // namespace

ByName<std::string> give_products_own_operands(Graph& graph, const std::vector<Layer>& layers) {
  const Graph before = graph;
  const GraphIndex index(before);
  NameSet results;
  ByName<std::vector<size_t>> products;
  for (const Layer& layer : layers) {
    results.insert(results_of(layer).begin(), results_of(layer).end());
    for (const std::string& name : layer.operands()) {
      if (layer.is_quantized || graph.constant(name) || results.contains(name)) continue;
      std::vector<size_t>& readers = products[name];
      if (std::ranges::count(readers, graph.position(layer.head())) == 0)
        readers.push_back(graph.position(layer.head()));
    }
  }
  Names names(graph);
  ByName<std::string> originals;
  ByName<Node> copiers;
  for (const auto& [name, readers] : products) {
    if (!index.is_output(name) && index.value_readers(name).size() == readers.size()) continue;
    const std::string copy = redirect_to_copy(graph, name, name + "_operand", readers, names);
    copiers.emplace(name, Node{.op_type = "Identity", .inputs = {name}, .outputs = {copy}});
    originals.emplace(copy, name);
  }
  insert_behind_writers(graph, std::move(copiers));
  return originals;
}

std::vector<std::string> smoothable_tensors(const Graph& graph, const std::vector<Layer>& layers) {
  const GraphIndex index(graph);
  std::set<const Node*> products;
  NameSet results;
  for (const Layer& layer : layers) {
    results.insert(results_of(layer).begin(), results_of(layer).end());
    if (layer.linear && !layer.is_quantized && index.sole_reader(layer.linear->weight_name(graph)))
      products.insert(&layer.head());
  }
  std::vector<std::string> tensors = activations_of(layers, graph);
  std::erase_if(tensors, [&](const std::string& name) {
    return results.contains(name) || index.is_output(name) ||
           !std::ranges::all_of(index.value_readers(name),
                                [&](const Node* reader) { return products.contains(reader); });
  });
  return tensors;
}

std::vector<LinearLayer> products_reading(const std::string& tensor, const GraphIndex& index) {
  std::vector<LinearLayer> products;
  for (const Node* reader : index.value_readers(tensor)) {
    const std::optional<LinearLayer> layer = LinearLayer::of(*reader, index);
    if (layer && is_matrix_product(reader->op_type) && reader->input(0) == tensor &&
        index.sole_reader(reader->input(1)))
      products.push_back(*layer);
  }
  return products;
}

Divisors smoothing_divisors(const std::string& tensor, const calibrate::Features& seen,
                            const GraphIndex& index, const Scheme& scheme) {
  if (seen.rows == 0) return {};
  return ProductNoise(seen, products_reading(tensor, index), index.graph(), scheme).best_divisors();
}

Smoothed smooth(const Model& model, const ByName<Divisors>& divisors_of) {
  const GraphIndex index(model.graph);
  Smoothed result{{model}};
  Graph& graph = result.source.model.graph;
  Names names(graph);
  ByName<Node> multipliers;
  for (const auto& [name, divisors] : divisors_of) {
    if (divisors.empty()) continue;
    const std::vector<LinearLayer> readers = products_reading(name, index);
    std::vector<size_t> positions;
    for (const LinearLayer& layer : readers) {
      positions.push_back(index.position(layer.node(model.graph)));
      graph.constants[layer.weight_name(graph)] =
          layer.matrix().scale(layer.weight(graph), Divisors(), divisors);
    }

    std::vector<float> gains;
    for (const float divisor : divisors) gains.push_back(1 / divisor);
    // The writer may take the factors only if nothing else reads its result.
    const bool is_shared =
        index.is_output(name) || index.value_readers(name).size() > readers.size();
    const Node* writer = is_shared ? nullptr : index.producer(name);
    std::string smoothed = name;
    if (const std::vector<std::string> affine = affine_constants(writer, gains.size(), index);
        !affine.empty()) {
      for (const std::string& each : affine)
        graph.constants[each] =
            align::scale_channels(graph.constants[each], 0, align::Factors(gains));
      std::ranges::copy(affine, std::back_inserter(result.norm_constants));
    } else {
      const std::string factors = names.fresh(name + "_smoothing");
      graph.constants.emplace(factors, Tensor::of({std::ssize(gains)}, gains));
      if (writer && writer->is("Identity")) {
        graph.nodes[index.position(*writer)] = {
            writer->name, "Mul", "", {writer->input(0), factors}, {name}};
      } else {
        smoothed = redirect_to_copy(graph, name, name + "_smoothed", positions, names);
        multipliers.emplace(name, Node{"", "Mul", "", {name, factors}, {smoothed}});
      }
    }
    result.operands.emplace(name, smoothed);
    result.source.gains.emplace(smoothed, std::move(gains));
  }
  insert_behind_writers(graph, std::move(multipliers));
  return result;
}

}  // namespace quantscope::quantize
