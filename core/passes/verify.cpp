#include "core/passes/verify.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/operators.h"
#include "core/graph/subgraphs.h"
#include "core/run/failures.h"
#include "core/run/model_inputs.h"
#include "core/run/refusals.h"
#include "core/run/runner.h"
#include "core/samples/missing_values.h"
#include "core/samples/remarks.h"
#include "core/samples/sample_order.h"
#include "core/stats/tensor_errors.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::passes {
namespace {

/// The outputs of two models are held for all samples at once.
constexpr size_t kMostSamples = 16;
constexpr int64_t kRandomSamples = 2;
constexpr std::array<int64_t, 4> kToChannelsLast = {0, 2, 3, 1};
constexpr std::array<int64_t, 4> kToChannelsFirst = {0, 3, 1, 2};

/// What a model gives for each sample, laid out like the original's outputs.
using Outputs = std::vector<std::vector<Tensor>>;

struct Run {
  Outputs outputs;
  std::optional<RuntimeError> error;
};

std::vector<ErrorFigures> errors_of(const Outputs& expected, const Outputs& actual) {
  std::vector<ErrorFigures> errors;
  for (size_t output = 0; output < expected.front().size(); ++output) {
    ErrorSums sums;
    bool keeps_shape = true;
    for (size_t sample = 0; sample < expected.size(); ++sample) {
      const Tensor& before = expected[sample][output];
      const Tensor& after = actual[sample][output];
      keeps_shape &= before.shape() == after.shape();
      if (is_numeric(before.type())) sums.merge(errors_between(before, after));
    }
    errors.push_back(sums.figures());
    if (!keeps_shape) errors.back().sqnr_db = -kMaxSqnrDb;
  }
  return errors;
}

/// Of the worst output. Nothing if they are all zeros or not finite, which any model might give.
std::optional<double> sqnr_between(const Outputs& expected, const Outputs& actual) {
  std::optional<double> worst;
  for (const ErrorFigures& error : errors_of(expected, actual)) {
    const bool is_blank = error.sqnr_db == kMaxSqnrDb && error.reference_range == Range{};
    const std::optional<double> own = error.new_non_finite > 0 ? -kMaxSqnrDb : error.sqnr_db;
    if (own && !is_blank) worst = std::min(*own, worst.value_or(*own));
  }
  return worst;
}

/// By a few steps of float32, up and down in turn.
Tensor nudged(const Tensor& tensor) {
  if (tensor.type() != ElementType::float32) return tensor;
  std::vector<float> values = to_vector<float>(tensor);
  for (size_t i = 0; i < values.size(); ++i) values[i] *= i % 2 == 0 ? 1.000001F : 0.999999F;
  return Tensor::of(tensor.shape(), values);
}

/// With an Identity for each Sigmoid whose values are only moved to an output. Nothing if it has
/// none.
std::optional<Model> without_last_sigmoids(Model model) {
  NameSet shown(model.graph.outputs.begin(), model.graph.outputs.end());
  bool has_any = false;
  for (Node& node : model.graph.nodes | std::views::reverse) {
    if (!shown.contains(node.outputs[0])) continue;
    if (moves_elements(node.op_type)) shown.insert(node.inputs.begin(), node.inputs.end());
    if (!node.is("Sigmoid")) continue;
    node.op_type = "Identity";
    has_any = true;
  }
  return has_any ? std::optional(std::move(model)) : std::nullopt;
}

/// The distinct scales and zero points.
std::set<std::pair<std::vector<float>, std::vector<float>>> scales_in(const Graph& graph) {
  std::set<std::pair<std::vector<float>, std::vector<float>>> all;
  for (const auto& [name, encoding] : find_encodings(GraphIndex(graph)))
    all.emplace(encoding.scales, encoding.zero_points);
  return all;
}

class Verifier {
 public:
  Verifier(const History& history, const Host& host) : history_(history), host_(host) {}

  Verification run(DataOptions data) && {
    const bool has_data = !data.data.empty();
    open(std::move(data));
    const Run original = run_model(history_.original, 0);
    if (original.error && has_data && !lacks_an_operator(*original.error))
      throw explain(*original.error, history_.original, samples_->load(0).name);
    Run before = original;
    for (size_t at = 0; at < history_.revisions.size() && result_.failure.empty(); ++at) {
      const Revision& revision = history_.revisions[at];
      const Outcome& outcome = revision.outcome;
      PassResult& row = result_.passes.emplace_back(revision.pass->full_name(), outcome.changed());
      row.summary = outcome.summary(revision.pass->looks_for);
      std::ranges::copy(outcome.notes, std::back_inserter(result_.remarks.notes));
      for (const std::string& warning : outcome.warnings)
        result_.remarks.warnings.push_back(row.name + ": " + warning);
      if (row.changed == 0) {
        if (!before.error) row.sqnr_db = kMaxSqnrDb;
        continue;
      }
      Run after = run_model(revision.model, at + 1);
      check(at, before, after, row);
      before = std::move(after);
    }
    if (history_.stopped_by && result_.failure.empty()) {
      throw InputError(history_.original.path,
                       "ONNX Runtime fails on it: " + gist_of(*history_.stopped_by),
                       "Check that the model runs, and at the sizes that are given");
    }
    result_.result_lacks_operator = before.error && lacks_an_operator(*before.error);
    if (!original.error && !before.error) report_outputs(original.outputs, before.outputs);
    return std::move(result_);
  }

 private:
  const Model& model_after(size_t passes) const {
    return passes == 0 ? history_.original : history_.revisions[passes - 1].model;
  }

  size_t times_transposed(bool is_input, size_t position, size_t passes) const {
    size_t times = 0;
    for (size_t at = 0; at < passes; ++at) {
      const Graph& graph = model_after(at).graph;
      const std::string& name = (is_input ? graph.inputs : graph.outputs)[position];
      times += history_.revisions[at].outcome.transposed_ends.count(name);
    }
    return times;
  }

  /// The original, with the sizes that the passes have given its inputs.
  Model model_to_feed() const {
    Model model = history_.original;
    const Graph& last = history_.result.model.graph;
    for (size_t i = 0; i < last.inputs.size(); ++i) {
      ValueType type = last.types.at(last.inputs[i]);
      for (size_t times = times_transposed(true, i, history_.revisions.size()); times > 0; --times)
        std::rotate(type.shape->begin() + 1, type.shape->end() - 1, type.shape->end());
      ValueType& own = model.graph.types.at(last.inputs[i]);
      if (own.shape != type.shape) own = {own.element, type.shape};
    }
    return model;
  }

  void open(DataOptions data) {
    const bool is_given = data != DataOptions();
    const size_t most = data.samples ? SIZE_MAX : kMostSamples;
    if (data.data.empty() && !data.samples) data.samples = kRandomSamples;
    try {
      samples_ = open_inputs(host_.files, inputs_of(model_to_feed()), data);
    } catch (const InputError& error) {
      if (is_given) throw;
      no_samples_ = error.what();
      return;
    }
    count_ = std::min(samples_->size(), most);
    result_.on_data = {samples_->notes(), samples_->warnings()};
    // Those warn of what random inputs do to a quantized model's figures.
    if (data.data.empty()) result_.on_data.warnings.clear();
    prepend(result_.on_data.warnings, idle_image_flags(data));
    warn_of_nan();
    if (count_ == samples_->size()) return;
    result_.on_data.notes.push_back(
        std::format("The passes were verified on the first {} of {}. --samples sets that.", count_,
                    counted(samples_->size(), "sample")));
  }

  void warn_of_nan() {
    for (size_t index = 0; index < count_; ++index) {
      const Sample sample = samples_->load(index);
      if (!holds_nan(sample)) continue;
      result_.on_data.warnings.push_back(std::format(
          "The data holds NaN, first in '{}'. What that reaches is not verified.", sample.name));
      return;
    }
  }

  TensorMap inputs_for(const Graph& graph, size_t sample, size_t passes, bool nudges) const {
    TensorMap inputs = samples_->load(sample).inputs;
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      Tensor& tensor = inputs.at(graph.inputs[i]);
      if (nudges) tensor = nudged(tensor);
      if (is_float(tensor.type())) tensor = convert(tensor, graph.element_type(graph.inputs[i]));
      for (size_t times = times_transposed(true, i, passes); times > 0; --times)
        tensor = transpose(tensor, kToChannelsLast);
    }
    return inputs;
  }

  /// `model` takes and gives what the model does after so many passes.
  Run run_model(Model model, size_t passes, bool nudges = false) const {
    if (!samples_) return {.error = RuntimeError(no_samples_)};
    Graph& graph = model.graph;
    // The samples may have sizes that only a later pass declares.
    for (const std::string& name : graph.inputs) graph.types[name].shape.reset();
    std::vector<std::string> wanted = graph.outputs;
    std::erase_if(wanted, [&](const std::string& name) { return !holds_numbers(graph, name); });
    // The runtime's own rewrites would hide those of the pass, or add to them.
    const Runner runner(host_.runtime, model, wanted, {.optimize = false});
    Outputs outputs(count_, std::vector<Tensor>(graph.outputs.size()));
    const auto run_sample = [&](size_t sample) {
      const TensorMap inputs = inputs_for(graph, sample, passes, nudges);
      Runner::Pass pass(runner, inputs);
      for (size_t i = 0; i < graph.outputs.size(); ++i) {
        if (!holds_numbers(graph, graph.outputs[i])) continue;
        Tensor& output = outputs[sample][i] = pass.get(graph.outputs[i]);
        for (size_t times = times_transposed(false, i, passes); times > 0; --times)
          output = transpose(output, kToChannelsFirst);
      }
    };
    host_.progress.report("Verifying the passes", passes, history_.revisions.size() + 1);
    try {
      SampleOrder().run(host_.workers, host_.workers.count(), count_, run_sample);
    } catch (const RuntimeError& error) {
      return {.error = error};
    }
    return {std::move(outputs)};
  }

  /// Of the models before and after a pass, once `adapt` has changed both.
  std::optional<double> sqnr_across(size_t at, const auto& adapt) const {
    const std::optional<Model> from = adapt(model_after(at));
    const std::optional<Model> to = adapt(model_after(at + 1));
    if (!from || !to) return std::nullopt;
    const Run before = run_model(*from, at);
    const Run after = run_model(*to, at + 1);
    return before.error || after.error ? std::nullopt : sqnr_between(before.outputs, after.outputs);
  }

  /// One code or float16 value that rounds the other way changes many later ones, whatever the
  /// reason.
  bool differs_by_rounding_alone(size_t at) const {
    const auto unrounded = [](const Model& model) { return decode_model(model).model; };
    try {
      return form_of(model_after(at).graph) != Form::float32 &&
             scales_in(model_after(at).graph) == scales_in(model_after(at + 1).graph) &&
             sqnr_across(at, unrounded) >= kSameFunctionDb;
    } catch (const InputError&) {
      return false;
    }
  }

  /// Where a detector finds nothing, its scores are all but 0, and mostly the Sigmoid's own error.
  void look_before_sigmoids(size_t at, PassResult& row) const {
    constexpr double kBeyondDoubtDb = 80;
    if (row.sqnr_db >= kBeyondDoubtDb) return;
    const std::optional<double> logits_db = sqnr_across(at, without_last_sigmoids);
    if (logits_db < kBeyondDoubtDb) return;
    row.sqnr_db = logits_db;
    row.summary += "; measured before the last Sigmoid, which flattens these samples";
  }

  /// As with a choice among nearly equal scores.
  bool moves_as_much_by_itself(size_t at, const Outputs& outputs, double sqnr_db) const {
    constexpr double kAlikeDb = 6;
    const Run again = run_model(model_after(at), at, true);
    return !again.error && sqnr_between(outputs, again.outputs) < sqnr_db + kAlikeDb;
  }

  void leave_unverified(PassResult& row, const std::string& why) {
    row.summary += "; unverified";
    result_.remarks.warnings.push_back(std::format("{} is unverified: {}.", row.name, why));
  }

  void fail(PassResult& row, const std::string& how) {
    row.kept = false;
    result_.failure = std::format("{} {}.", row.name, how);
  }

  void check(size_t at, const Run& before, const Run& after, PassResult& row) {
    if (const std::optional<RuntimeError>& error = before.error ? before.error : after.error) {
      const std::string said = gist_of(*error);
      if (lacks_an_operator(*error)) {
        return leave_unverified(
            row,
            std::format("ONNX Runtime lacks an operator of its {}, which --custom-ops may add ({})",
                        before.error ? "input" : "result", said));
      }
      if (!before.error) return fail(row, "leaves a model that does not run: " + said);
      return leave_unverified(
          row, "the model does not run on random inputs, so give --data (" + said + ")");
    }
    const Revision& revision = history_.revisions[at];
    const bool is_on_purpose =
        revision.pass->effect == Effect::changes_function || revision.outcome.changes_function;
    row.sqnr_db = sqnr_between(before.outputs, after.outputs);
    if (!is_on_purpose) look_before_sigmoids(at, row);
    if (!row.sqnr_db)
      return leave_unverified(row, "no output has a finite value but 0, so give other --data");
    if (is_on_purpose) {
      row.summary += "; this changes the function on purpose";
    } else if (*row.sqnr_db >= kSameFunctionDb) {
      return;
    } else if (std::ranges::any_of(all_nodes(revision.model.graph), is_random, &Node::op_type)) {
      leave_unverified(row, "the model has random operators");
    } else if (differs_by_rounding_alone(at)) {
      row.summary += "; the outputs differ by rounding alone";
    } else if (moves_as_much_by_itself(at, before.outputs, *row.sqnr_db)) {
      leave_unverified(row, "the outputs move as much when the inputs move by a millionth");
    } else {
      fail(row, std::format("should keep the model's function, but its outputs are at {} of those "
                            "before it, under {}",
                            decibels(*row.sqnr_db), decibels(kSameFunctionDb)));
    }
  }

  void report_outputs(const Outputs& original, const Outputs& last) {
    result_.samples = count_;
    const std::vector<ErrorFigures> errors = errors_of(original, last);
    for (size_t i = 0; i < errors.size(); ++i) {
      if (!is_numeric(original[0][i].type())) continue;
      const auto output = [i](const std::vector<Tensor>& sample) { return sample[i]; };
      result_.outputs.push_back({history_.original.graph.outputs[i],
                                 model_after(result_.passes.size()).graph.outputs[i], errors[i],
                                 std::ranges::equal(original, last, {}, output, output)});
    }
  }

  const History& history_;
  const Host& host_;
  std::unique_ptr<Samples> samples_;
  std::string no_samples_;  ///< why
  size_t count_ = 0;
  Verification result_;
};

}  // namespace

Verification verify(const History& history, DataOptions data, const Host& host) {
  return Verifier(history, host).run(std::move(data));
}

}  // namespace quantscope::passes
