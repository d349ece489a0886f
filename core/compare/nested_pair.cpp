#include "core/compare/nested_pair.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/graph/edit.h"
#include "core/run/tap.h"
#include "core/samples/data_file.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::compare {
namespace {

/// Memory must not grow with the samples, or with the length of a loop.
constexpr size_t kMostRecorded = 512;
constexpr size_t kMostIterationsPerSample = 8;

const Node& counterpart_in(const Model& reference, const Model& candidate,
                           const NestedPlace& place) {
  const std::vector<const Node*> holders = holders_in(reference.graph);
  if (!std::ranges::equal(holders, holders_in(candidate.graph), {}, &Node::op_type,
                          &Node::op_type)) {
    throw InputError(candidate.path, "its If, Loop and Scan nodes are not those of the reference",
                     "Compare it with the float model that it was made from");
  }
  return *holders[place.node];
}

/// Makes a loop also yield the inputs of its body, stacked over its iterations. Returns their
/// names.
std::vector<std::string> expose_body_inputs(Graph& outer, const NestedPlace& place) {
  Names names(outer);
  Node& holder = holder_at(outer, place);
  Graph body = graph_in(holder, place);
  std::vector<std::string> stacks;
  for (const std::string& input : body.inputs) {
    const std::string& copy = body.outputs.emplace_back(names.fresh(input + "_copy"));
    body.nodes.push_back({"", "Identity", "", {input}, {copy}});
    body.types[copy] = body.types[input];
    holder.outputs.push_back(stacks.emplace_back(names.fresh(input + "_stack")));
    for (const char* list : {"scan_output_axes", "scan_output_directions"}) {
      if (holder.find<Shape>(list)) std::get<Shape>(holder.attributes.at(list)).push_back(0);
    }
  }
  holder.attributes[place.attribute] = std::make_shared<const Graph>(std::move(body));
  return stacks;
}

class Recording final : public Samples {
 public:
  size_t size() const override { return samples.size(); }
  Sample load(size_t index) const override { return samples[index]; }
  std::vector<std::string> notes() const override { return {}; }
  std::vector<std::string> warnings() const override { return {}; }

  std::vector<Sample> samples;
};

}  // namespace

NestedPair::NestedPair(const Model& reference, const Model& candidate,
                       std::span<const NestedPlace> path)
    : outer_(path.size() > 1
                 ? std::make_unique<NestedPair>(reference, candidate, path.first(path.size() - 1))
                 : nullptr),
      whole_reference_(outer_ ? outer_->reference() : reference),
      whole_candidate_(outer_ ? outer_->candidate() : candidate),
      place_(path.back()),
      holder_(counterpart_in(whole_reference_, whole_candidate_, place_)),
      reference_(detached(whole_reference_, place_)),
      candidate_(detached(whole_candidate_, place_)) {}

std::unique_ptr<Samples> NestedPair::record(const Samples& samples, const Host& host) const {
  if (!outer_) return record_here(samples, host);
  std::unique_ptr<Samples> steps = outer_->record(samples, host);
  return steps->size() == 0 ? std::move(steps) : record_here(*steps, host);
}

Model NestedPair::in_whole(Model part) const {
  Model around = with_nested(whole_candidate_, place_, std::move(part));
  return outer_ ? outer_->in_whole(std::move(around)) : around;
}

std::unique_ptr<Samples> NestedPair::record_here(const Samples& samples, const Host& host) const {
  Model exposed = whole_reference_;
  const std::vector<std::string>& inputs = reference_.graph.inputs;
  const bool is_branch = holder_.is("If");
  std::vector<std::string> wanted =
      is_branch ? std::vector<std::string>() : expose_body_inputs(exposed.graph, place_);
  const size_t stacks = wanted.size();
  wanted.insert(wanted.end(), inputs.begin() + std::ssize(wanted), inputs.end());
  NameSet distinct(wanted.begin(), wanted.end());
  if (is_branch) distinct.insert(holder_.input(0));
  const Tap tap(exposed, {distinct.begin(), distinct.end()}, {}, host);

  auto recording = std::make_unique<Recording>();
  const std::vector<size_t> chosen = spread_indices(samples.size(), kMostRecorded);
  const size_t per_sample = std::min(kMostRecorded / chosen.size(), kMostIterationsPerSample);
  for (const size_t index : chosen) {
    const Sample sample = samples.load(index);
    TensorMap values;
    tap.run(sample, [&](const std::string& name, const Tensor& tensor) { values[name] = tensor; });
    if (values.size() < distinct.size()) {
      throw InputError(
          whole_reference_.path,
          std::format("its {} reads a sequence, which cannot be recorded", holder_.op_type),
          "Give that graph as a model of its own");
    }
    const size_t turns =
        is_branch ? static_cast<size_t>((to_vector<int64_t>(values.at(holder_.input(0)))[0] != 0) ==
                                        (place_.attribute == "then_branch"))
                  : static_cast<size_t>(values.at(wanted[0]).shape()[0]);
    for (const size_t turn : spread_indices(turns, per_sample)) {
      Sample& step = recording->samples.emplace_back(std::format("{}[{}]", sample.name, turn));
      for (size_t i = 0; i < inputs.size(); ++i) {
        const Tensor& value = values.at(wanted[i]);
        step.inputs[inputs[i]] = i < stacks ? element_of(value, turn) : value;
      }
    }
  }
  return recording;
}

}  // namespace quantscope::compare
