#include "core/compare/comparison.h"

#include <atomic>
#include <cmath>
#include <format>

#include "core/align/output_pairs.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/compare/class_names.h"
#include "core/compare/generation.h"
#include "core/compare/layer_table.h"
#include "core/compare/loop_bodies.h"
#include "core/compare/planner.h"
#include "core/compare/provider_report.h"
#include "core/compare/sample_loop.h"
#include "core/compare/tap_effect.h"
#include "core/io/archives/deflate.h"
#include "core/samples/sample_order.h"
#include "core/tensor/convert.h"

namespace quantscope::compare {
namespace {

/// The checksums of several samples can be added, in any order.
uint64_t checksum_of(size_t index, const Sample& sample) {
  uint32_t checksum = crc32(std::format("{} {}", index, describe(sample.labels)));
  for (const auto& [name, tensor] : sample.inputs) checksum = crc32(tensor.chars(), checksum);
  return checksum;
}

/// What a stretch of samples leaves besides the tallies.
struct Log {
  std::vector<size_t> first_on_their_routes;
  uint64_t checksum = 0;  ///< in a shard
  uint64_t on_other_branches = 0;

  void pack(Packer& packer) { packer(first_on_their_routes, checksum, on_other_branches); }
};

class Comparer {
 public:
  Comparer(const Comparison& comparison, const Host& host, std::optional<Shard> shard = {})
      : setup_(comparison),
        host_(host),
        planner_(comparison, host),
        is_shard_(shard.has_value()),
        first_sample_(shard.value_or(Shard()).first(comparison.samples.size())),
        count_(shard.value_or(Shard()).end(comparison.samples.size()) - first_sample_) {
    prepare();
  }

  void compare_samples() {
    // Each sample of a stream needs the state that the one before it leaves.
    const size_t threads = setup_.state.empty() ? first_->plan->models()->threads : 1;
    loop_.run({.samples = count_,
               .threads = threads,
               .read = [&](const Turn& turn) { return compare_sample(turn); }},
              host_.workers, host_.progress);
  }

  std::string packed() {
    Packer packer;
    packer(log_);
    layers_.save(packer);
    loop_.save(packer);
    return std::move(packer).take();
  }

  void append(const PackedShard& shard) {
    const std::string bytes = shard.load();
    Packer packer(bytes);
    Log later;
    packer(later);
    if (later.checksum != checksum_of_samples(shard.shard)) {
      throw InputError(
          shard.path,
          "it is a foreign shard: it was measured on other samples than the data now has",
          "Run it again on this data");
    }
    for (const size_t index : later.first_on_their_routes) {
      Packer::require(index < count_);
      const SampleInputs inputs = planner_.inputs_of(index, setup_.samples.load(index), state_);
      plan_for(index, planner_.route_of(inputs).first, inputs);
    }
    layers_.append_saved(packer);
    loop_.append_saved(packer);
    log_.on_other_branches += later.on_other_branches;
  }

  Measurement report() && {
    loop_.report(analysis_);
    layers_.report(analysis_);
    add_worst_sample();
    name_classes(setup_.reference, host_.files, analysis_);
    if (const auto provider = host_.runtime.provider()) {
      report_provider(*provider, *first_->plan, analysis_);
    }
    add_warnings();
    const std::shared_ptr<align::ModelPair> models = first_->plan->models();
    plans_.clear();
    models->close_sessions();
    add_loop_bodies(setup_, host_, analysis_);
    add_generation(setup_, host_, analysis_);
    return {std::move(analysis_), first_route_ == Route() ? models : nullptr};
  }

 private:
  struct Planned {
    std::unique_ptr<Plan> plan;
    std::vector<metrics::LayerTally*> tallies;
  };

  /// Settles all that the first sample can tell.
  void prepare() {
    host_.progress.report("Pairing layers", 0, 0);
    const Sample sample = setup_.samples.load(0);
    const SampleInputs inputs = planner_.inputs_of(0, sample, state_);
    first_ = &plan_for(0, planner_.route_of(inputs).first, inputs);
    const Plan& plan = *first_->plan;
    output_pairs_ = align::pair_outputs(plan.reference(), plan.candidate(),
                                        plan.models()->alignment, analysis_.unmatched);
    loop_ = SampleLoop(
        align::tally_for(plan.reference(), output_pairs_, setup_.task, sample.needs_classes()));
    if (is_shard_) return;
    if (auto warning = check_untouched(host_.runtime, plan, output_pairs_, inputs)) {
      analysis_.warnings.push_back(std::move(*warning));
    }
  }

  /// Only while no other sample is tallied.
  Planned& plan_for(size_t index, const Route& route, const SampleInputs& inputs) {
    if (const auto known = plans_.find(route); known != plans_.end()) return known->second;
    std::unique_ptr<Plan> plan = planner_.plan(route, inputs, setup_.joins_steps);
    if (plans_.empty()) {
      first_route_ = route;
      host_.progress.report("Comparing weights", 0, 0);
    }
    log_.first_on_their_routes.push_back(index);
    if (!is_shard_) layers_.add_weights(*plan, host_.workers);
    std::vector<metrics::LayerTally*> tallies = layers_.add(*plan);
    return plans_.emplace(route, Planned{std::move(plan), std::move(tallies)}).first->second;
  }

  uint64_t checksum_of_samples(Shard shard) const {
    std::atomic<uint64_t> sum = 0;
    const size_t first = shard.first(count_);
    SampleOrder().run(
        host_.workers, host_.workers.count(), shard.end(count_) - first,
        [&](size_t turn) { sum += checksum_of(first + turn, setup_.samples.load(first + turn)); });
    return sum;
  }

  PairedOutputs compare_sample(const Turn& turn) {
    const size_t index = first_sample_ + turn.number();
    PairedOutputs paired{index, setup_.samples.load(index)};
    const SampleInputs inputs = planner_.inputs_of(index, paired.sample, state_);
    const auto [route, disagrees] = planner_.route_of(inputs);
    // Samples on one route follow each other row by row. One on another has the table to itself.
    const bool in_step = route == first_route_;
    if (!in_step) turn.await_earlier();
    const Planned& planned = in_step ? *first_ : plan_for(index, route, inputs);
    const Plan& plan = *planned.plan;
    const SampleOutputs outputs = plan.run(inputs, [&](size_t row,
                                                       const metrics::LayerTensors& tensors) {
      const auto tally = [&] { planned.tallies[row]->add({index, paired.sample.name}, tensors); };
      in_step ? turn.at_row(row, tally) : tally();
    });

    const Padding::Filter real_part = plan.padding().in(inputs.reference);
    for (const auto& [r, c, axes] : output_pairs_) {
      paired.reference.push_back(real_part(r, plan.reference().decode(r, outputs.reference.at(r))));
      paired.candidate.push_back(real_part(r, plan.candidate().decode(c, outputs.candidate.at(c))));
    }
    turn.await_earlier();
    carry_state(outputs);
    if (disagrees) ++log_.on_other_branches;
    if (is_shard_) log_.checksum += checksum_of(index, paired.sample);
    return paired;
  }

  /// Which sample is the worst, and which channel, is known only at the end. So it runs again.
  void add_worst_sample() {
    if (!setup_.state.empty() || analysis_.worst_samples.empty()) return;
    const SampleResult& worst = analysis_.worst_samples.front();
    const SampleInputs inputs =
        planner_.inputs_of(worst.index, setup_.samples.load(worst.index), state_);
    const Planned& planned = plan_for(worst.index, planner_.route_of(inputs).first, inputs);
    ByName<LayerResult*> results;
    for (LayerResult& layer : analysis_.layers) results.emplace(layer.tensor, &layer);
    planned.plan->run(inputs, [&](size_t row, const metrics::LayerTensors& tensors) {
      const metrics::LayerTally& tally = *planned.tallies[row];
      tally.lead_with({worst.index, worst.name}, tensors, *results.at(tally.tensor()));
    });
  }

  void carry_state(const SampleOutputs& outputs) {
    const std::vector<align::InputPair>& inputs = setup_.inputs.pairs();
    for (const StateLink& link : setup_.state) {
      const auto output =
          std::ranges::find(output_pairs_, link.output, &metrics::OutputPair::reference);
      const auto input = std::ranges::find(inputs, link.input, &align::InputPair::reference);
      if (output == output_pairs_.end() || input == inputs.end()) {
        throw InputError("--state " + link.output + "=" + link.input,
                         "the candidate has no counterpart of that output or input",
                         "Compare two models with the same state");
      }
      state_.reference[link.input] = outputs.reference.at(link.output);
      state_.candidate[input->candidate] = outputs.candidate.at(output->candidate);
    }
  }

  void add_warnings() {
    if (log_.on_other_branches > 0) {
      analysis_.warnings.push_back(std::format(
          "In {}, the models take different branches of an If. It is then measured as one layer.",
          counted(log_.on_other_branches, "sample")));
    }
    for (const align::ProbedModel* side :
         {&first_->plan->reference(), &first_->plan->candidate()}) {
      if (!side->runner().ran_unoptimized()) continue;
      analysis_.warnings.push_back(
          std::format("ONNX Runtime runs {} only with its graph optimizations off.",
                      file_name(side->model().path)));
    }
  }

  const Comparison& setup_;
  const Host& host_;
  Planner planner_;
  bool is_shard_;
  size_t first_sample_;
  size_t count_;
  std::map<Route, Planned> plans_;
  Route first_route_;
  const Planned* first_ = nullptr;
  std::vector<metrics::OutputPair> output_pairs_;
  SampleOutputs state_;  ///< by the name of the input that it is for
  LayerTable layers_;
  SampleLoop loop_;
  Log log_;
  Analysis analysis_;
};

}  // namespace

Measurement measure(const Comparison& comparison, const Host& host) {
  Comparer comparer(comparison, host);
  comparer.compare_samples();
  return std::move(comparer).report();
}

std::string measure_shard(const Comparison& comparison, Shard shard, const Host& host) {
  Comparer comparer(comparison, host, shard);
  comparer.compare_samples();
  return comparer.packed();
}

Measurement merge_shards(const Comparison& comparison, std::span<const PackedShard> shards,
                         const Host& host) {
  Comparer comparer(comparison, host);
  for (const PackedShard& shard : shards) {
    host.progress.report("Merging", static_cast<size_t>(shard.shard.number - 1), shards.size());
    try {
      comparer.append(shard);
    } catch (const Packer::Mismatch&) {
      throw InputError(shard.path, "it is damaged, or has other layers than these models",
                       "Run the shard again");
    }
  }
  return std::move(comparer).report();
}

}  // namespace quantscope::compare
