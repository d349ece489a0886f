// All of `cleanups`, in turn, until none finds more. Each of them has its own pattern.
//
// ShapeShifter calls onnxslim here, so the options are by onnxslim's names.

#include "core/passes/simplify.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/graph/subgraphs.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

using Words = std::vector<std::string>;

struct Skippable {
  Cleanup cleanup;  ///< its name is what the report calls the nodes that it removes
  Words skipped_by;
};

/// Ordered so that each finds the patterns that the earlier ones expose.
std::vector<Skippable> all_cleanups() {
  const std::string dead = "dead_node_elimination";
  const std::string fusion = "graph_fusion";
  return {
      {{"unused", remove_unused}, {dead}},
      {{"constant", fold_constants}, {"constant_folding"}},
      {{"on shapes", fold_sizes}, {"constant_folding", "FusionConcatReshape"}},
      {{"copies", remove_no_ops}, {dead}},
      {{"idle", remove_idle_steps}, {dead}},
      {{"moves", merge_moves}, {fusion, "EliminationReshape"}},
      {{"repeated", merge_duplicates}, {"subexpression_elimination"}},
      {{"scales and shifts", fold_scale_and_shift},
       {fusion, "FusionConvMul", "FusionConvAdd", "FusionConvTransposeMul",
        "FusionConvTransposeAdd", "FusionGemmMul", "FusionGemmAdd"}},
      {{"Pad", fold_padding}, {fusion, "FusionPadConv"}},
      {{"Add into Gemm", fuse_gemm}, {fusion, "FusionGemm"}},
      {{"BatchNormalization", fold_batch_norms}, {fusion, "FusionConvBN", "FusionConvTransposeBN"}},
  };
}

Words words_to_skip(const ConfigValue& options) {
  // What onnxslim has besides is never done here.
  Words known = {"weight_tying",        "FusionReduce",      "FusionGelu",
                 "EliminationSlice",    "EliminationConcat", "EliminationUnsqueeze",
                 "EliminationReshapeAs"};
  for (const Skippable& each : all_cleanups())
    known.insert(known.end(), each.skipped_by.begin(), each.skipped_by.end());
  Words words;
  for (const char* key : {"skip_optimizations", "skip_fusion_patterns"}) {
    const ConfigValue* list = options.find(key);
    for (const std::string& word : list ? list->texts() : Words()) {
      if (std::ranges::count(known, word) == 0) {
        throw list->error("onnxslim has no '" + word + "'",
                          "The nearest is '" + closest_word(word, known) + "'");
      }
      words.push_back(word);
    }
  }
  const ConfigValue* no_folding = options.find("no_constant_folding");
  if (no_folding && no_folding->flag()) words.emplace_back("constant_folding");
  return words;
}

/// Returns those that have no effect.
Words check_keys(const ConfigValue& options) {
  const Words idle = {
      "model_check", "model_check_inputs", "no_shape_infer",       "size_threshold", "verbose",
      "inspect",     "dump_to_disk",       "save_as_external_data"};
  Words allowed = {"skip_optimizations", "skip_fusion_patterns", "no_constant_folding"};
  Words given;
  for (const std::string& key : options.keys()) {
    if (std::ranges::count(idle, key) > 0) given.push_back(key);
    if (!is_one_of(key, {"input_shapes", "inputs", "outputs", "dtype"})) continue;
    if (const ConfigValue* value = options.find(key)) {
      throw value->error("it changes the inputs or outputs, which onnx_simplify keeps",
                         "Use onnx_fix_shapes or onnx_convert_fp16_to_fp32");
    }
    allowed.push_back(key);
  }
  allowed.insert(allowed.end(), idle.begin(), idle.end());
  options.allow_only(allowed);
  return given;
}

void clean_every_graph(const std::vector<Cleanup>& cleanups, const PassContext& context) {
  const size_t nodes = all_nodes(context.model.graph).size();
  std::vector<size_t> removed(cleanups.size());
  rewrite_every_graph(context.model, [&](Model& graph, bool is_nested) {
    try {
      Model simple = graph;
      std::ranges::transform(removed, clean_up(simple, cleanups, context.host.runtime),
                             removed.begin(), std::plus());
      graph = std::move(simple);
    } catch (const RuntimeError&) {
      // The constants of a branch that is never taken need not make sense.
      if (!is_nested) throw;
    }
  });
  Words kinds;
  size_t count = 0;
  for (size_t i = 0; i < cleanups.size(); ++i) {
    if (removed[i] > 0) kinds.push_back(std::format("{} {}", removed[i], cleanups[i].name));
    count += removed[i];
  }
  if (count == 0) return;
  const size_t left = all_nodes(context.model.graph).size();
  if (left + count < nodes)
    kinds.push_back(std::format("{} in dead branches", nodes - left - count));
  context.outcome.did_all(
      std::format("went from {} to {} ({})", counted(nodes, "node"), left, join(kinds)), count);
}

Rewrite prepare_simplification(const ConfigValue& options) {
  const ConfigValue* forwarded = options.find("simplify_Options");
  const Words idle = forwarded ? check_keys(*forwarded) : Words();
  const Words skipped = forwarded ? words_to_skip(*forwarded) : Words();
  std::vector<Cleanup> cleanups;
  for (const auto& [cleanup, skipped_by] : all_cleanups()) {
    if (std::ranges::find_first_of(skipped, skipped_by) == skipped.end())
      cleanups.push_back(cleanup);
  }
  return [cleanups, idle](const PassContext& context) {
    if (!idle.empty())
      context.outcome.warnings.push_back("These of simplify_Options have no effect: " + join(idle) +
                                         ".");
    clean_every_graph(cleanups, context);
  };
}

}  // namespace

Pass simplify() {
  return {
      .name = "simplify",
      .summary = "Folds constants, shapes, scales and BatchNormalization, and drops idle nodes.",
      .looks_for = "node to spare",
      .other_options = {{"simplify_Options", "{}"}},
      .prepare = prepare_simplification};
}

}  // namespace quantscope::passes
