// Optimum merges a decoder's two graphs into one If over shared weights. Remedies edit one branch
// as a model of its own, and it then takes its place again.

#pragma once

#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

/// The If of the main graph that has quantized nodes. Null unless there is just one, nothing
/// quantized leads to its condition, and no graph within its branches is quantized.
const Node* find_quantized_if(const Graph& graph);

/// The model with one branch of an If in that node's place.
Model along_branch(Model model, const Node& branching, bool condition);

/// `given`, with `amended` for the branch that `condition` takes. With `shares_weights`, the other
/// branch takes the new codes of the weights that both have.
Model merge_branches(const Model& given, bool condition, const EncodedModel& amended,
                     bool shares_weights);

}  // namespace quantscope::inline encodings
