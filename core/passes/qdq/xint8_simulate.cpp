// Makes the model compute what a DPU does, by the `dpu` target's arithmetic:
//
//   LeakyRelu               its slope in 256ths
//   Sigmoid                 HardSigmoid, x / 6 + 1 / 2
//   that HardSigmoid        times 6 · 2731 / 16384
//   a mean of N elements    times N · k / 2^n, the fraction that stands in for 1 / N
//   Softmax                 in bfloat16, with a polynomial for exp and no maximum taken off
//   InstanceNormalization   Quark's ExtendedInstanceNormalization
//   Clip                    its bounds as whole numbers from −128 to 127
//
// A pool's window must be square and known. What has its correction already gets no second one.

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "core/graph/onnx/opset.h"
#include "core/graph/subgraphs.h"
#include "core/kernels/averaging.h"
#include "core/passes/bfloat16.h"
#include "core/passes/corrections.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"
#include "core/passes/types.h"
#include "core/targets/target_file.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

using enum ElementType;

void round_slope(const kernels::Arithmetic& chip, const Node& node, Rewriter& rewriter) {
  if (!node.is("LeakyRelu")) return;
  const float slope = targets::rounded_slope(node, chip.leaky_slope_bits);
  if (slope != targets::slope_of(node))
    rewriter.finish("LeakyRelu", node.inputs, {{"alpha", slope}});
}

/// The Mul takes the node's tensor.
void put_corrected(Node node, double factor, Rewriter& rewriter) {
  const std::string result = node.outputs[0];
  const std::string raw = node.outputs[0] = rewriter.fresh(result + "_uncorrected");
  const std::string constant = rewriter.number("correction", factor, node.input(0));
  rewriter.put(std::move(node));
  rewriter.put({rewriter.fresh(result + "_Mul"), "Mul", "", {raw, constant}, {result}});
}

void harden(const Node& node, Rewriter& rewriter) {
  constexpr double kSixth = 2731.0 / 16384;
  if (!node.is("Sigmoid") && !node.is("HardSigmoid")) return;
  Node hard = node;
  if (node.is("Sigmoid")) targets::harden_sigmoid(hard);
  if (!targets::is_hardened_sigmoid(hard)) return rewriter.leave("it is not x / 6 + 1 / 2");
  if (correction_after(node, rewriter.index())) return rewriter.leave("it has its correction");
  put_corrected(std::move(hard), 6 * kSixth, rewriter);
}

/// The sizes that a mean is taken over. Empty if they are not known.
Shape window_of(const Node& mean, const GraphIndex& index) {
  if (mean.is("AveragePool")) return mean.get<Shape>("kernel_shape", {});
  const Shape* input = index.graph().shape(mean.input(0));
  if (!input || (!mean.is("ReduceMean") && input->size() != 4)) return {};
  Shape window;
  for (const int64_t axis :
       mean.is("ReduceMean") ? reduced_axes(mean, index).value_or(Shape()) : Shape{-2, -1})
    window.push_back(input->end()[axis]);
  return std::ranges::all_of(window, [](int64_t size) { return size > 0; }) ? window : Shape();
}

void correct_mean(const kernels::Arithmetic& chip, const Node& node, Rewriter& rewriter) {
  constexpr int64_t kLongestSide = 255;
  const bool is_pool = node.is("AveragePool") || node.is("GlobalAveragePool");
  if (!is_pool && !node.is("ReduceMean")) return;
  if (is_integer(rewriter.graph().element_type(node.input(0))))
    return rewriter.leave("it averages integers");
  if (correction_after(node, rewriter.index())) return rewriter.leave("it has its correction");
  const Shape window = window_of(node, rewriter.index());
  if (window.empty()) return rewriter.leave("the size of its window is not known");
  if (is_pool && (window.size() != 2 || window[0] != window[1]))
    return rewriter.leave("its window is not square");
  const auto count = static_cast<int64_t>(element_count(window));
  const Node pool{.attributes = {{"kernel_shape", is_pool ? window : Shape()}}};
  const double fraction = kernels::mean_fraction(chip.averaging, pool, count, false).value();
  put_corrected(node,
                is_pool && window[0] > kLongestSide ? 1 : fraction * static_cast<double>(count),
                rewriter);
}

/// It computes in float32 and rounds each result, as runtimes have few kernels for bfloat16.
void expand_softmax(const Node& softmax, Rewriter& rewriter) {
  if (!softmax.is("Softmax")) return;
  const auto rounded = [&](const std::string& tensor) {
    return rewriter.add("Cast", {rewriter.add("Cast", {tensor}, cast_attributes(bfloat16))},
                        cast_attributes(float32));
  };
  const auto number = [&](double value) {
    return rewriter.constant("number",
                             convert(convert(Tensor::of<double>({}, {value}), bfloat16), float32));
  };
  const auto step = [&](const char* op_type, std::vector<std::string> inputs) {
    return rounded(rewriter.add(op_type, std::move(inputs)));
  };
  const std::string x = rounded(softmax.input(0));
  const std::string n = rewriter.add("Floor", {step("Mul", {x, number(std::numbers::log2e)})});
  const std::string r = step("Sub", {x, step("Mul", {n, number(std::numbers::ln2)})});
  std::string polynomial = number(0.21875);
  for (const double coefficient : {0.486328125, 1.0, 1.0})
    polynomial = step("Add", {rewriter.add("Mul", {polynomial, r}), number(coefficient)});
  const std::string exp = step("Mul", {step("Pow", {number(2), n}), polynomial});
  const std::string axes =
      rewriter.constant("axes", Tensor::of<int64_t>({1}, {softmax.get<int64_t>("axis", -1)}));
  const std::string share = rewriter.add("Div", {exp, step("ReduceSum", {exp, axes})});
  const ElementType type = rewriter.graph().element_type(softmax.input(0));
  rewriter.finish("Cast", {rewriter.add("Cast", {share}, cast_attributes(bfloat16))},
                  cast_attributes(is_float(type) ? type : float32));
}

void extend_instance_norm(const Node& node, Rewriter& rewriter) {
  if (!node.is("InstanceNormalization")) return;
  rewriter.put({node.name,
                "ExtendedInstanceNormalization",
                std::string(kQuarkDomain),
                node.inputs,
                node.outputs,
                {{"epsilon", node.get("epsilon", 1e-5F)}}});
}

void round_bounds(const Node& clip, Rewriter& rewriter) {
  if (!clip.is("Clip") || is_integer(rewriter.graph().element_type(clip.input(0)))) return;
  const std::optional<Range> given = clamp_bounds(clip, rewriter.index());
  if (!given) return rewriter.leave("its bounds are not constant");
  const auto whole = [](double bound) { return std::clamp(std::nearbyint(bound), -128.0, 127.0); };
  const Range bounds{whole(given->min), whole(given->max)};
  if (bounds == *given) return;
  const auto [inputs, attributes] = rewriter.clip_of(clip.input(0), bounds);
  rewriter.finish("Clip", inputs, attributes);
}

bool has_node(const Model& model, std::string_view op_type) {
  return std::ranges::count(all_nodes(model.graph), op_type, &Node::op_type) > 0;
}

void simulate(const PassContext& context) {
  if (opset_of(context.model) < kBfloat16Opset && has_node(context.model, "Softmax")) {
    convert_opset(context.model, kBfloat16Opset);
    settle_types(context.model, context.host.runtime);
    context.outcome.notes.push_back(
        std::format("Softmax in bfloat16 took the model to opset {}.", kBfloat16Opset));
  }
  const kernels::Arithmetic chip = targets::load_target("dpu", context.host.files).arithmetic;
  each_node({"rounded", "LeakyRelu slope"}, std::bind_front(round_slope, chip))(context);
  each_node({"hardened", "sigmoid"}, harden)(context);
  each_node({"corrected", "mean"}, std::bind_front(correct_mean, chip))(context);
  each_node({"expanded", "Softmax node"}, expand_softmax)(context);
  each_node({"replaced", "InstanceNormalization node"}, extend_instance_norm)(context);
  each_node({"rounded the bounds of", "Clip node"}, round_bounds)(context);
  if (has_node(context.model, "ExtendedInstanceNormalization"))
    context.model.opsets.emplace(kQuarkDomain, 1);
}

}  // namespace

Pass xint8_simulate() {
  return {.name = "xint8_simulate",
          .summary = "Makes sigmoids, means, Softmax, LeakyRelu and Clip compute as on a DPU.",
          .looks_for = "operator that a DPU computes otherwise",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .prepare = always(simulate)};
}

}  // namespace quantscope::passes
