#include "core/compare/plan.h"

#include "core/align/rows.h"
#include "core/graph/transformer/masks.h"
#include "core/run/failures.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::compare {

Plan::Plan(std::shared_ptr<align::ModelPair> models, const SampleInputs& sample, bool joins_steps,
           const Runtime& runtime)
    : models_(std::move(models)),
      reference_(models_->reference),
      candidate_(models_->candidate),
      joins_steps_(joins_steps),
      padding_(reference_.runner(), reference_.wanted()),
      masked_(masked_tensors(reference_.model().graph)) {
  choose_rows(sample);
  cut_candidate(runtime);
}

void Plan::choose_rows(const SampleInputs& sample) {
  for (size_t pair = 0; pair < models_->alignment.pairs.size(); ++pair) {
    if (joins_steps_ && align::pair_of_row(reference_, models_->alignment, pair) != pair) continue;
    const size_t r = models_->alignment.pairs[pair].reference.back();
    const size_t c = models_->alignment.pairs[pair].candidate.back();
    if (reference_.layers()[r].is_input()) {
      const Tensor& a = sample.reference.at(reference_.layers()[r].tensor);
      const Tensor& b = sample.candidate.at(candidate_.layers()[c].tensor);
      const bool changes = candidate_.stored(c).narrowed_to || reference_.stored(r).narrowed_to ||
                           !candidate_.stored(c).quantizer.empty() ||
                           (a != b && is_float(a.type()));
      if (!changes || a.shape() != b.shape()) continue;
    }
    rows_.push_back({.pair = pair,
                     .reshaped = reference_.probe_of(r).shape != candidate_.probe_of(c).shape &&
                                 models_->alignment.pairs[pair].axes.empty()});
  }
}

void Plan::cut_candidate(const Runtime& runtime) {
  std::vector<size_t> cut_rows;
  std::vector<std::string> tensors;
  for (size_t row = 0; row < rows_.size(); ++row) {
    const Layer& layer =
        candidate_.layers()[models_->alignment.pairs[rows_[row].pair].candidate.back()];
    // Its operands would have to agree in length, yet come from different sides.
    if (layer.data_shapes_it) continue;
    cut_rows.push_back(row);
    tensors.push_back(layer.tensor);
  }
  const Isolated isolated = candidate_.isolate(tensors);
  std::vector<std::string> taps;
  for (size_t i = 0; i < cut_rows.size(); ++i) {
    const Cut& cut = isolated.cuts[i];
    rows_[cut_rows[i]].cut = cut;
    taps.push_back(cut.tap);
    if (!cut.input.empty()) row_feeding_.emplace(cut.input, cut_rows[i]);
  }
  isolated_ = std::make_unique<Runner>(runtime, isolated.model, taps, models_->options);
}

/// One sample's three passes, stepping through the rows together.
class Plan::Run {
 public:
  Run(const Plan& plan, const SampleInputs& sample)
      : plan_(plan),
        sample_(sample),
        real_part_(plan.padding_.in(sample.reference)),
        reference_(plan.reference_.runner(), sample.reference),
        candidate_(plan.candidate_.runner(), sample.candidate),
        isolated_(*plan.isolated_, [this](const std::string& input) { return feed(input); }) {
    drop_all_but_rows(plan.reference_, reference_, &align::LayerPair::reference);
    drop_all_but_rows(plan.candidate_, candidate_, &align::LayerPair::candidate);
    // Inference comes before the first visit, which may have to wait for an earlier sample's.
    blaming(plan.reference_.model(), sample.name, [&] { reference_.start(); });
    blaming(plan.candidate_.model(), sample.name, [&] { candidate_.start(); });
    attempt_isolated([&] { isolated_.start(); });
  }

  metrics::LayerTensors take(const Row& row) {
    const size_t c = layers_of(row).candidate.back();
    const std::string& tap = plan_.candidate_.stored(c).tap;
    const align::Factors to_reference = align::Factors() / plan_.models_->rescaling[row.pair].gains;
    metrics::LayerTensors tensors{.reference = reference_at(row)};
    const auto decode = [&](const Tensor& tapped) {
      const Tensor values = plan_.candidate_.decode(tap, tapped);
      return scaled(row, as_reference(row, values, tensors.reference), to_reference);
    };
    tensors.rescaled = scaled(row, tensors.reference, plan_.models_->rescaling[row.pair].gains);
    blaming(plan_.candidate_.model(), sample_.name, [&] {
      tensors.tapped = candidate_.get(tap);
      tensors.candidate = decode(tensors.tapped);
      tensors.tapped = as_reference(row, tensors.tapped, tensors.reference);
    });
    if (row.cut) {
      attempt_isolated([&] {
        tensors.isolated = decode(isolated_.get(row.cut->tap));
        isolated_.drop(row.cut->tap);
        isolated_.fetch(row.cut->input);
      });
    }
    if (!tensors.isolated) {
      tensors.isolated_missing = row.cut ? isolated_failure_ : "its shape depends on the data";
    }
    plan_.reference_.drop(reference_, layers_of(row).reference.back());
    plan_.candidate_.drop(candidate_, c);
    leave_out_masked(layers_of(row).reference.back(), tensors);
    return tensors;
  }

  SampleOutputs outputs() {
    return {outputs_of(plan_.reference_, reference_), outputs_of(plan_.candidate_, candidate_)};
  }

 private:
  const align::LayerPair& layers_of(const Row& row) const {
    return plan_.models_->alignment.pairs[row.pair];
  }

  void leave_out_masked(size_t layer, metrics::LayerTensors& tensors) const {
    const auto apply = [&](const auto& filter) {
      const Shape shape = tensors.reference.shape();
      for (Tensor* each : {&tensors.reference, &tensors.rescaled, &tensors.tapped,
                           &tensors.candidate, tensors.isolated ? &*tensors.isolated : nullptr}) {
        if (each && each->shape() == shape) *each = filter(*each);
      }
    };
    const std::string& tap = plan_.reference_.stored(layer).tap;
    if (tensors.candidate.shape() != tensors.reference.shape()) return;
    apply([&](const Tensor& tensor) { return real_part_(tap, tensor); });
    if (!plan_.masked_.contains(tap) || plan_.reference_.layers()[layer].is_auxiliary) return;
    const std::vector<float> scores = to_vector<float>(tensors.reference);
    std::vector<bool> keeps(scores.size());
    for (size_t i = 0; i < scores.size(); ++i) keeps[i] = !(scores[i] <= kMildestMask);
    if (std::ranges::count(keeps, false) == 0) return;
    const std::optional<size_t> axis = plan_.reference_.probe_of(layer).channel_axis;
    apply([&](const Tensor& tensor) { return kept_elements(tensor, keeps, axis); });
  }

  void drop_all_but_rows(const align::ProbedModel& model, Runner::Pass& pass,
                         std::vector<size_t> align::LayerPair::* side) const {
    std::vector<bool> has_row(model.layers().size());
    for (const Row& row : plan_.rows_) has_row[(layers_of(row).*side).back()] = true;
    for (size_t layer = 0; layer < has_row.size(); ++layer) {
      if (!has_row[layer]) model.drop(pass, layer);
    }
  }

  Tensor reference_at(const Row& row) {
    const std::string& tap = plan_.reference_.stored(layers_of(row).reference.back()).tap;
    return blaming(plan_.reference_.model(), sample_.name,
                   [&] { return plan_.reference_.decode(tap, reference_.get(tap)); });
  }

  static Tensor shaped_like(const Row& row, const Tensor& tensor, const Tensor& other) {
    return row.reshaped && tensor.size() == other.size() ? tensor.reshaped(other.shape()) : tensor;
  }

  Tensor as_reference(const Row& row, const Tensor& tensor, const Tensor& reference) const {
    const Shape& axes = layers_of(row).axes;
    return axes.empty() ? shaped_like(row, tensor, reference) : transpose(tensor, axes);
  }

  Tensor scaled(const Row& row, const Tensor& tensor, const align::Factors& factors) const {
    const align::Probe& probe = plan_.reference_.probe_of(layers_of(row).reference.back());
    if (factors.empty() || !probe.channel_axis) return tensor;
    return align::scale_channels(tensor, *probe.channel_axis, factors);
  }

  Tensor feed(const std::string& input) {
    const auto feeding = plan_.row_feeding_.find(input);
    if (feeding == plan_.row_feeding_.end()) return sample_.isolated.at(input);
    const Row& row = plan_.rows_[feeding->second];
    Tensor values = scaled(row, reference_at(row), plan_.models_->rescaling[row.pair].gains);
    if (const Shape& axes = layers_of(row).axes; !axes.empty())
      values = transpose(values, axes == align::kToChannelsFirst ? align::kToChannelsLast
                                                                 : align::kToChannelsFirst);
    const std::string& tap = plan_.candidate_.stored(layers_of(row).candidate.back()).tap;
    return convert(row.reshaped ? shaped_like(row, values, candidate_.get(tap)) : values,
                   row.cut.value().input_type);
  }

  /// The accumulated error is worth having even if the cut graph fails.
  template <typename Step>
  void attempt_isolated(Step step) {
    if (!isolated_failure_.empty()) return;
    try {
      step();
    } catch (const RuntimeError& error) {
      isolated_failure_ = "ONNX Runtime fails on the candidate's layers alone: " + gist_of(error);
    }
  }

  TensorMap outputs_of(const align::ProbedModel& model, Runner::Pass& pass) const {
    TensorMap outputs;
    for (const std::string& name : model.model().graph.outputs) {
      outputs.emplace(name, blaming(model.model(), sample_.name, [&] { return pass.get(name); }));
    }
    return outputs;
  }

  const Plan& plan_;
  const SampleInputs& sample_;
  Padding::Filter real_part_;
  Runner::Pass reference_;
  Runner::Pass candidate_;
  Runner::Pass isolated_;
  std::string isolated_failure_;
};

SampleOutputs Plan::run(
    const SampleInputs& sample,
    const std::function<void(size_t row, const metrics::LayerTensors&)>& visit) const {
  Run run(*this, sample);
  for (size_t row = 0; row < rows_.size(); ++row) visit(row, run.take(rows_[row]));
  return run.outputs();
}

}  // namespace quantscope::compare
