#include "core/jobs/quantizing/quantize_passes.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/jobs/input_files.h"
#include "core/run/model_inputs.h"

namespace quantscope::jobs {
namespace {

constexpr int64_t kUsualTokens = 128;

/// The options of `fix_shapes` for all inputs: the first sample's sizes, with a sentence padded to
/// --sequence-length.
std::string sizes_to_fix(const Model& model, const DataOptions& data, const Files& files) {
  const std::vector<InputSpec> inputs = inputs_of(model);
  const auto is_open = [](const InputSpec& input) {
    return !input.shape || std::ranges::count(*input.shape, kDynamic) > 0;
  };
  const Sample sample =
      std::ranges::any_of(inputs, is_open) ? open_inputs(files, inputs, data)->load(0) : Sample();
  nlohmann::json sizes = nlohmann::json::object();
  for (const InputSpec& input : inputs) {
    Shape shape = is_open(input) ? sample.inputs.at(input.name).shape() : input.shape.value();
    if (is_open(input) && !sample.text.empty() && shape.size() == 2)
      shape[1] = data.sequence_length.value_or(kUsualTokens);
    sizes[input.name] = shape;
  }
  return nlohmann::json{{"onnx_fix_shapes", {{"input_output_name_shapes", sizes}}}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

PassesAround::PassesAround(const config::QuantizeRequest& request, const Host& host,
                           std::vector<PassResult>& steps, Remarks& remarks)
    : request_(request),
      host_(host),
      steps_(steps),
      remarks_(remarks),
      passes_(config::read_quantizer_passes(request, host.files)) {}

bool PassesAround::verify_and_report(const passes::History& history, const DataOptions& data) {
  passes::Verification verified = passes::verify(history, data, host_);
  if (!verified.failure.empty())
    throw passes::PassFailed(verified.failure + " Nothing was written.");
  std::ranges::move(verified.passes, std::back_inserter(steps_));
  std::ranges::move(verified.remarks.notes, std::back_inserter(remarks_.notes));
  std::ranges::move(verified.remarks.warnings, std::back_inserter(remarks_.warnings));
  return !verified.result_lacks_operator;
}

void PassesAround::add_those_of(const targets::Target& target, const Model& model) {
  for (const std::string& word : target.passes) {
    const passes::PassSteps steps =
        word == "onnx_fix_shapes"
            ? passes::steps_in(
                  ConfigValue::parse(sizes_to_fix(model, request_.data, host_.files), target.name))
            : passes::steps_in(std::span(&word, 1), target.name + ", passes:");
    passes_.before.insert(passes_.before.end(), steps.begin(), steps.end());
  }
}

std::optional<Document> PassesAround::preprocess(Document original) {
  if (passes_.before.empty()) return std::nullopt;
  passes::History history = passes::apply_steps(std::move(original), passes_.before, host_);
  const bool keeps_ends = passes::has_same_ends(history.original.graph, history.result.model.graph);
  verify_and_report(history, keeps_ends ? request_.data : DataOptions());
  if (!keeps_ends) {
    remarks_.notes.emplace_back(
        "The passes changed the inputs or outputs, so the data is for the preprocessed model, and "
        "the result is compared with that.");
  }
  return std::move(history.result);
}

std::optional<PassesAround::Postprocessed> PassesAround::postprocess(const Model& quantized) {
  if (passes_.after.empty()) return std::nullopt;
  const passes::History history = passes::apply_steps({quantized}, passes_.after, host_);
  result_runs_ = verify_and_report(history, request_.data);
  const auto has_changed = [](const passes::Revision& each) { return each.outcome.changed() > 0; };
  if (std::ranges::none_of(history.revisions, has_changed)) return std::nullopt;
  Postprocessed models{history.result.model, quantized};
  for (const passes::Revision& revision : history.revisions) {
    if (!passes::has_same_ends(history.original.graph, revision.model.graph)) {
      remarks_.notes.push_back("The figures are from before " + revision.pass->full_name() +
                               ", which changed the inputs or outputs.");
      break;
    }
    models.comparable = revision.model;
  }
  return models;
}

}  // namespace quantscope::jobs
