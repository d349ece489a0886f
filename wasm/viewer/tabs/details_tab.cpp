#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "wasm/viewer/facts.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/widgets.h"
#include "wasm/viewer/tabs/inspector_tabs.h"

namespace quantscope::viewer {
namespace {

std::string_view explain(MatchMethod method) {
  switch (method) {
    case MatchMethod::structure: return "its place in the graph";
    case MatchMethod::name: return "its name";
    case MatchMethod::value: return "its values";
    case MatchMethod::map: return "a map";
  }
  return {};
}

void draw_pairing(const LayerResult& layer) {
  subheading("Pairing", "Which of the candidate's tensors stands for this layer, and why.");
  const Facts facts("pairing");
  if (!layer.dumped) {
    facts.add("Candidate", "The candidate's name for this tensor.", layer.candidate_tensor);
    facts.add("Paired by", "What showed that the two belong together.", explain(layer.method));
    return;
  }
  const DumpMatch& match = *layer.dumped;
  if (!match.reference_file.empty())
    facts.add("Reference file", "The file within the reference's dump.", match.reference_file);
  facts.add("File", "The file within the candidate's dump.", layer.candidate_tensor);
  facts.add("Read as", "The type and the layout of the file's elements.",
            match.layout.empty() ? match.type : match.type + ", " + match.layout);
  facts.add("Paired by", "Why this file is taken for this layer.", match.basis);
  facts.add("Confidence", "It ranks the evidence for this pair, and is not a probability.",
            report::outline::confidence_cell(match.confidence).text);
}

class DetailsTab final : public View {
 public:
  void draw(Scene& scene) override {
    const LayerResult& layer = scene.selected_layer();
    subheading("Encoding", "How the layer's result is stored.");
    Facts("encoding").add_storage(layer.distribution);
    if (!scene.is_survey()) {
      ImGui::Separator();
      draw_pairing(layer);
    }
    ImGui::Separator();
    subheading("In the graph",
               "The layer is a compute node with its activation and its Q/DQ nodes.");
    const Facts facts("graph");
    facts.add("Tensor", "The layer's last tensor.", layer.tensor);
    facts.add("Shape", glossary::kShape, describe(layer.distribution.shape));
    if (!layer.nodes.empty())
      facts.add("Nodes", "All the nodes that are folded into this layer.", join(layer.nodes, "\n"));
    if (!layer.inputs.empty())
      facts.add("Inputs", "The layers and inputs that feed it.", join(layer.inputs, "\n"));
  }
};

}  // namespace

std::unique_ptr<View> make_details_tab() { return std::make_unique<DetailsTab>(); }

}  // namespace quantscope::viewer
