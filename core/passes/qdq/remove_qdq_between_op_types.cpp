// upper, Q, DQ, lower: the two operators alone, so that a chip can fuse them.
//
// Nothing else may read the DQ, nor may it be an output.

#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/passes/encoded.h"
#include "core/passes/passes.h"
#include "core/passes/steps.h"

namespace quantscope::passes {
namespace {

constexpr auto kOpTypesOption = "remove_qdq_between_op_types";
using Pairs = std::set<std::pair<std::string, std::string>>;

void remove_all(const Pairs& pairs, const EncodedContext& edited) {
  const GraphIndex index(edited.graph());
  NameSet removed;
  for (const Node& lower : edited.graph().nodes) {
    for (const std::string& tensor : lower.inputs) {
      const Node* upper = edited.find(tensor) ? index.producer(tensor) : nullptr;
      if (upper && holds_a_quantizer(*upper)) upper = index.producer(upper->input(0));
      if (!upper || !pairs.contains({upper->op_type, lower.op_type})) continue;
      if (!index.sole_reader(tensor)) {
        edited.context.outcome.left(tensor, "it has other readers");
        continue;
      }
      edited.encoded.encodings.tensors.erase(tensor);
      edited.context.outcome.did({"removed", "Q/DQ pair"}, tensor);
      removed.insert(tensor);
    }
  }
  drop_identities(edited.graph(), removed);
}

Rewrite prepare_removal(const ConfigValue& options) {
  Pairs pairs;
  for (const ConfigValue& pair : options.at(kOpTypesOption).items()) {
    if (!pair.is_list() || pair.items().size() != 2)
      throw pair.error("it is not a pair of operators",
                       "Write the option as [[Conv, Relu], [Add, Relu]]");
    operators_in(pair);
    pairs.emplace(pair.items()[0].text(), pair.items()[1].text());
  }
  return on_encodings(std::bind_front(remove_all, pairs));
}

}  // namespace

Pass remove_qdq_between_op_types() {
  return {.name = kOpTypesOption,
          .summary = "Removes the Q/DQ pair between two operators.",
          .looks_for = "Q/DQ pair between the listed operators",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .main_option = {{kOpTypesOption, "[[Conv, Relu]]"}},
          .prepare = prepare_removal};
}

}  // namespace quantscope::passes
