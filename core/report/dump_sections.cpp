#include "core/report/dump_sections.h"

#include <algorithm>
#include <format>
#include <tuple>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "core/report/table_maker.h"

namespace quantscope::report::outline {
namespace {

using enum Content;
using Layers = std::vector<const LayerResult*>;

Layers layers_where(const Analysis& analysis, auto holds) {
  Layers layers = in_order(analysis.layers);
  std::erase_if(layers, [&](const LayerResult* layer) { return !holds(*layer); });
  return layers;
}

Layers dumped_layers(const Analysis& analysis) {
  return layers_where(analysis, [](auto& layer) { return layer.dumped.has_value(); });
}

std::string_view grounds_of(MatchMethod method) {
  return method == MatchMethod::structure ? "place" : name_of(method);
}

/// The files that were paired and read in one way.
struct Way {
  MatchMethod method;
  std::string type;
  std::string layout;
  size_t files = 0;
  double least_confidence = 1;
};

std::vector<Way> ways_of(const Layers& layers) {
  std::vector<Way> ways;
  for (const LayerResult* layer : layers) {
    const DumpMatch& match = *layer->dumped;
    auto way = std::ranges::find_if(ways, [&](const Way& each) {
      return std::tie(each.method, each.type, each.layout) ==
             std::tie(layer->method, match.type, match.layout);
    });
    if (way == ways.end()) way = ways.insert(way, {layer->method, match.type, match.layout});
    ++way->files;
    way->least_confidence = std::min(way->least_confidence, match.confidence);
  }
  std::ranges::stable_sort(ways, std::greater(), &Way::files);
  return ways;
}

TableMaker<LayerResult> pair_table(std::string title, Layers layers, size_t limit) {
  const auto confidence = [](auto& row) { return confidence_cell(row.dumped->confidence); };
  TableMaker table(std::move(title), std::move(layers), limit);
  table.add("Layer", name, [](auto& row) { return row.tensor; }, kEssential);
  table.add("File", name, [](auto& row) { return row.candidate_tensor; }, kEssential);
  table.add("Confidence", number, confidence, kEssential);
  table.add("Paired by", name, [](auto& row) { return row.dumped->basis; });
  return table;
}

}  // namespace

Section faulty_layers(const Analysis& analysis, size_t limit) {
  Layers layers = find_faulty_layers(analysis);
  std::erase_if(layers, [](const LayerResult* layer) { return !layer->replay; });
  Section section{.title = std::format("Faulty layers ({})", layers.size()), .tone = Tone::bad};
  for (const LayerResult* layer : std::span(layers).first(std::min(limit, layers.size()))) {
    section.items.push_back(
        std::format("{} ({}): {}", layer->tensor, layer->candidate_tensor, layer->replay->fault));
  }
  if (layers.size() > limit) section.footnote = "There are more; --json lists them all.";
  return section;
}

Section differing_codes(const Analysis& analysis, size_t limit) {
  const size_t compared =
      layers_where(analysis, [](auto& layer) { return layer.code_differences.has_value(); }).size();
  Layers layers = layers_where(analysis, [](auto& layer) {
    return layer.code_differences && layer.code_differences->differing > 0;
  });
  const std::string footnote =
      std::format("The codes are equal in {} of {}, and these are the first of the others.",
                  compared - layers.size(), counted(compared, "integer tensor"));
  const auto largest = [](auto& row) { return counted(row.code_differences->largest, "code"); };
  const auto first = [&](const LayerResult& row) {
    const std::vector<DifferingCode>& codes = row.code_differences->first;
    return codes.empty() ? Cell{} : differing_code_cell(codes.front(), analysis.samples);
  };
  TableMaker table("Differing codes", std::move(layers), limit);
  table.add("Layer", name, [](auto& row) { return row.tensor; }, kEssential);
  table.add("Elements", number, differing_cell, kEssential);
  table.add("Largest", number, largest, kEssential);
  table.add("First", words, first, kEssential);
  return table.finish(footnote);
}

Section pairing(const Analysis& analysis, size_t limit) {
  const std::vector<Way> ways = ways_of(dumped_layers(analysis));
  const auto confidence = [](auto& way) { return confidence_cell(way.least_confidence); };
  TableMaker table("Pairing", in_order(ways), limit);
  table.add("By", words, [](auto& way) { return std::string(grounds_of(way.method)); }, kEssential);
  table.add("Tensors", number, [](auto& way) { return std::to_string(way.files); }, kEssential);
  table.add("Read as", words, [](auto& way) { return way.type; });
  table.add("Layout", words, [](auto& way) { return way.layout; });
  table.add("Least confidence", number, confidence, kEssential);
  return table.finish();
}

Section doubtful_pairs(const Analysis& analysis, size_t limit) {
  Layers layers = layers_where(analysis, [](auto& layer) {
    return layer.dumped && layer.dumped->confidence < kSureConfidence;
  });
  std::ranges::stable_sort(layers, {}, [](auto* layer) { return layer->dumped->confidence; });
  return pair_table("Doubtful pairs", std::move(layers), limit)
      .finish("To correct a pair, edit map.csv and give it as --map.");
}

Section all_pairs(const Analysis& analysis) {
  const Layers layers = dumped_layers(analysis);
  const auto storage = [](auto& row) { return row.distribution.storage.value_or(Storage{}); };
  TableMaker table = pair_table(counted(layers.size(), "pair"), layers, SIZE_MAX);
  table.add("Reference file", name, [](auto& row) { return row.dumped->reference_file; });
  table.add("Read as", words, [](auto& row) { return row.dumped->type; });
  table.add("Layout", words, [](auto& row) { return row.dumped->layout; });
  table.add("Scale", number, [&](auto& row) { return number_cell(storage(row).scale); });
  table.add("Zero point", number, [&](auto& row) { return integer_cell(storage(row).zero_point); });
  table.add("Differing codes", number, differing_cell);
  return table.appendix();
}

Section all_unmatched(const Analysis& analysis) {
  if (!analysis.provenance.candidate.is_dump) return {};
  TableMaker table(std::format("{} unmatched, one by one", analysis.unmatched.size()),
                   in_order(analysis.unmatched), SIZE_MAX);
  table.add("Name", name, [](auto& row) { return row.name; });
  table.add("Side", words, [](auto& row) { return std::string(name_of(row.side)); });
  table.add("Reason", name, [](auto& row) { return row.reason; });
  return table.appendix();
}

}  // namespace quantscope::report::outline
