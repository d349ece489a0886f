#include "core/compare/loop_bodies.h"

#include <format>
#include <set>

#include "core/base/error.h"
#include "core/compare/nested_pair.h"
#include "core/encodings/quantized_graphs.h"

namespace quantscope::compare {
namespace {

/// A body also has rows for the quantized tensors that it reads from outside.
template <typename Row>
void insert_new_rows(std::vector<Row>& rows, size_t place, std::vector<Row> more) {
  NameSet known;
  for (const Row& row : rows) known.insert(row.tensor);
  std::erase_if(more, [&](const Row& row) { return known.contains(row.tensor); });
  rows.insert(rows.begin() + static_cast<ptrdiff_t>(place), more.begin(), more.end());
}

void add_body(const NestedPair& body, const Comparison& whole, const Host& host,
              Analysis& analysis) {
  const std::unique_ptr<Samples> steps = body.record(whole.samples, host);
  if (steps->size() == 0) return;
  const align::InputBridge inputs(body.reference(), body.candidate());
  Analysis inner = measure({.reference = body.reference(),
                            .candidate = body.candidate(),
                            .inputs = inputs,
                            .samples = *steps,
                            .task = {.named = Task::none},
                            .fusion = whole.fusion,
                            .simulator = whole.simulator},
                           host)
                       .analysis;
  const Node& loop = body.holder();
  const auto row = std::ranges::find(analysis.layers, loop.label(), &LayerResult::node);
  insert_new_rows(analysis.layers, row - analysis.layers.begin(), std::move(inner.layers));
  insert_new_rows(analysis.weights, analysis.weights.size(), std::move(inner.weights));
  analysis.provenance.notes.push_back(std::format(
      "The figures and the impact of the layers inside the {} '{}' are of single iterations from "
      "the reference's state, {} in all.",
      loop.op_type, loop.label(), steps->size()));
}

}  // namespace

void add_loop_bodies(const Comparison& comparison, const Host& host, Analysis& analysis) {
  if (comparison.candidate_samples || host.runtime.provider()) return;
  std::set<NestedPath> loops;
  for (NestedPath& path : quantized_paths(comparison.candidate)) {
    // The branches of an If are inlined, and a body's own comparison finds the loops within it.
    const auto body = std::ranges::find(path, "body", &NestedPlace::attribute);
    if (body != path.end()) loops.emplace(path.begin(), body + 1);
  }
  for (const NestedPath& path : loops) {
    try {
      add_body({comparison.reference, comparison.candidate, path}, comparison, host, analysis);
    } catch (const InputError& error) {
      analysis.warnings.push_back("A quantized loop is measured as one layer: " + error.cause() +
                                  ".");
    }
  }
}

}  // namespace quantscope::compare
