#include "core/align/output_pairs.h"

#include "core/align/evidence.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/run/model_inputs.h"
#include "core/samples/text/token_inputs.h"

namespace quantscope::align {
namespace {

std::string list_outputs(const ProbedModel& model) {
  std::vector<std::string> outputs;
  for (const auto& [name, tensor] : model.probed_outputs()) {
    outputs.push_back("'" + name + "' " + describe(tensor.shape()));
  }
  return join(outputs);
}

metrics::OutputSketch sketch_of(const ProbedModel& model, const std::string& output) {
  metrics::OutputSketch sketch{.name = output, .tensor = model.probed_outputs().at(output)};
  const std::optional<size_t> behind = model.layer_behind(output);
  if (!behind) return sketch;
  sketch.channel_axis = model.probe_of(*behind).channel_axis;
  const Layer* layer = &model.layers()[*behind];
  while (layer->inputs.size() == 1 && (reshapes(layer->op_type()) ||
                                       is_one_of(layer->kind(), {"Transpose", "Resize", "Cast"}))) {
    layer = &model.layers()[layer->inputs[0]];
  }
  sketch.op_type = layer->op_type();
  return sketch;
}

}  // namespace

std::vector<metrics::OutputPair> pair_outputs(const ProbedModel& reference,
                                              const ProbedModel& candidate,
                                              const Alignment& alignment,
                                              std::vector<Unmatched>& unmatched) {
  const auto axes = [&](const std::string& r, const std::string& c) {
    const std::optional<size_t> a = reference.layer_behind(r);
    const std::optional<size_t> b = candidate.layer_behind(c);
    return a && b ? Evidence(reference, candidate).axes(*a, *b) : Shape();
  };
  const auto comparable = [&](const std::string& r, const std::string& c) {
    const Tensor& a = reference.probed_outputs().at(r);
    const Tensor& b = candidate.probed_outputs().at(c);
    const std::optional<size_t> layer = reference.layer_behind(r);
    const bool may_differ = layer && reference.layers()[*layer].data_shapes_it;
    return is_numeric(a.type()) && is_numeric(b.type()) &&
           (same_but_for_ones(a.shape(), b.shape()) || (may_differ && a.rank() == b.rank()) ||
            (a.rank() == 4 && !axes(r, c).empty()));
  };
  const auto same_layer = [&](const std::string& r, const std::string& c) {
    const std::optional<size_t> a = reference.layer_behind(r);
    const std::optional<size_t> b = candidate.layer_behind(c);
    return a && b && alignment.of_reference[*a] &&
           alignment.of_reference[*a] == alignment.of_candidate[*b];
  };
  using Rule = std::function<bool(const std::string&, const std::string&)>;
  const std::vector<Rule> rules = {std::equal_to(), same_layer, [](auto&, auto&) { return true; }};

  const std::vector<std::string>& outputs = reference.model().graph.outputs;
  std::vector<std::string> free = candidate.model().graph.outputs;
  ByName<std::string> partner;
  for (const Rule& rule : rules) {
    for (const std::string& r : outputs) {
      const auto match = std::ranges::find_if(free, [&](const std::string& c) {
        return !partner.contains(r) && rule(r, c) && comparable(r, c);
      });
      if (match == free.end()) continue;
      partner.emplace(r, *match);
      free.erase(match);
    }
  }
  if (partner.empty()) {
    throw InputError(candidate.model().path,
                     "none of its outputs (" + list_outputs(candidate) +
                         ") is a tensor of numbers shaped like one of the reference's (" +
                         list_outputs(reference) + ")",
                     "Compare two versions of one model");
  }

  const auto leave = [&](Side side, const ProbedModel& model, const std::string& name) {
    unmatched.push_back({side, name,
                         is_numeric(model.probed_outputs().at(name).type())
                             ? "the other model has no output of its shape left"
                             : "the output is not a tensor of numbers"});
  };
  std::vector<metrics::OutputPair> pairs;
  for (const std::string& r : outputs) {
    if (const auto found = partner.find(r); found != partner.end()) {
      const bool has_four_axes = reference.probed_outputs().at(r).rank() == 4;
      pairs.push_back({r, found->second, has_four_axes ? axes(r, found->second) : Shape()});
    } else {
      leave(Side::reference, reference, r);
    }
  }
  for (const std::string& c : free) leave(Side::candidate, candidate, c);
  return pairs;
}

metrics::TaskEvidence task_evidence_of(const ProbedModel& model,
                                       const std::vector<metrics::OutputPair>& pairs) {
  metrics::TaskEvidence evidence;
  for (size_t i = 0; i < model.layers().size() && model.layers()[i].is_input(); ++i) {
    evidence.add_input(model.probe_of(i).shape, model.probe_of(i).channel_axis);
  }
  const std::vector<InputSpec> inputs = inputs_of(model.model());
  if (const InputSpec* ids = token_input(inputs)) {
    evidence.takes_tokens = true;
    evidence.vocabulary = ids->index_limit;
  }
  for (const metrics::OutputPair& pair : pairs)
    evidence.outputs.push_back(sketch_of(model, pair.reference));
  return evidence;
}

metrics::OutputTally tally_for(const ProbedModel& reference,
                               const std::vector<metrics::OutputPair>& pairs,
                               const metrics::TaskChoice& task, bool has_labels) {
  metrics::OutputTally tally(task_evidence_of(reference, pairs), pairs, task, has_labels);
  for (const std::string& name : reference.model().graph.outputs) {
    if (std::ranges::count(pairs, name, &metrics::OutputPair::reference) == 0)
      tally.add_unpaired(name, reference.probed_outputs().at(name).type());
  }
  return tally;
}

}  // namespace quantscope::align
