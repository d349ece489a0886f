#include "core/report/language_sections.h"

#include <algorithm>
#include <array>
#include <format>

#include "core/analysis/judging/language_status.h"
#include "core/analysis/judging/status.h"
#include "core/analysis/wording.h"
#include "core/report/cells.h"
#include "core/report/table_maker.h"

namespace quantscope::report::outline {
namespace {

struct ExampleWords {
  std::string_view kind;
  const char* title;
  const char* input;
  const char* reference;
  const char* candidate;
};

constexpr auto kExampleWords = std::to_array<ExampleWords>({
    {kNextToken, "Worst tokens", "After", "Reference", "Candidate"},
    {kContinuation, "Greedy continuations", "After", "Reference", "Candidate"},
    {kNeighbour, "Changed neighbours", "Query", "Lost", "Gained"},
    {kClass, "Changed classes", "Text", "Reference", "Candidate"},
    {kWords, "Changed words", "After", "Reference", "Candidate"},
});

std::string tag_of(const Example& example) {
  if (example.kind == kNextToken) return "KL " + kl_text(example.difference);
  if (example.kind == kNeighbour) return percent(example.difference) + " of its neighbours changed";
  if (example.kind != kContinuation) return "";
  return example.reference == example.candidate
             ? "they do not part"
             : std::format("they part at token {}", example.difference + 1);
}

Section shares(std::string title, const char* heading, std::vector<const ImpactShare*> rows,
               size_t limit) {
  std::ranges::stable_sort(rows, std::greater(), &ImpactShare::share);
  TableMaker table(std::move(title), std::move(rows), limit);
  table.add(heading, Content::words, [](auto& row) { return row.name; }, kEssential);
  table.add("Layers", Content::number, [](auto& row) { return std::to_string(row.layers); });
  table.add(
      "Share", Content::number,
      [](auto& row) { return Cell{percent(row.share), Tone::plain, row.share}; }, kEssential);
  return table.finish();
}

}  // namespace

Section language_figures(const Analysis& analysis) {
  const OutputResult* output = deciding_output(analysis).output;
  if (!output || !status_by_language(*output)) return {};
  const LanguageFigures& figures = output->language;
  Section table{
      .title = std::format("Figures of '{}'", output->name),
      .columns = {
          {"Figure", Content::words, true}, {"Value", Content::number, true}, {"95% interval"}}};
  using Text = std::string (*)(double);
  const Text plain = [](double value) { return std::format("{:.4g}", value); };
  const auto add = [&](std::string name, std::optional<double> value, Text text,
                       const std::optional<Range>& interval = {}) {
    if (!value) return;
    table.add_row({{std::move(name)},
                   {text(*value)},
                   {interval ? text(interval->min) + " to " + text(interval->max) : "–"}});
  };
  add("word error rate", figures.wer, percent, figures.wer_interval);
  add("with only the candidate's encoder", figures.wer_of_encoder, percent);
  add("with only the candidate's decoder", figures.wer_of_decoder, percent);
  add("pooled cosine", figures.pooled_cosine, cosine_text, figures.pooled_cosine_interval);
  add("KL divergence, mean", figures.kl, kl_text, figures.kl_interval);
  if (const std::optional<KlTail>& tail = figures.kl_tail) {
    add("KL divergence, 99th percentile", tail->p99, kl_text);
    add("KL divergence, maximum", tail->max, kl_text);
  }
  if (const std::optional<Perplexity>& perplexity = figures.perplexity) {
    add("perplexity of the reference", perplexity->reference, plain,
        perplexity->reference_interval);
    add("perplexity of the candidate", perplexity->candidate, plain,
        perplexity->candidate_interval);
    add("their ratio", perplexity->ratio, plain, perplexity->ratio_interval);
  }
  add(std::string(agreement_name(output->task)), output->agreement, percent,
      output->agreement_interval);
  if (const std::optional<Stepwise>& steps = figures.stepwise) {
    add("step by step: KL divergence", steps->kl, kl_text, steps->kl_interval);
    add("step by step: top-token agreement", steps->agreement, percent, steps->agreement_interval);
    table.footnote =
        std::format("Step by step, each side ran {} tokens on its own cache.", steps->tokens);
  }
  return table;
}

std::vector<Section> examples(const Analysis& analysis, size_t limit) {
  std::vector<Section> sections;
  for (const ExampleWords& words : kExampleWords) {
    Section& section = sections.emplace_back(Section{.title = words.title});
    for (const Example& example : analysis.examples) {
      if (example.kind != words.kind || section.cards.size() == limit) continue;
      Card& card = section.cards.emplace_back(example.sample, tag_of(example));
      if (!example.input.empty()) card.facts.push_back({words.input, example.input});
      card.facts.push_back({words.reference, example.reference});
      card.facts.push_back({words.candidate, example.candidate});
    }
  }
  return sections;
}

Section impact_by_role(const Analysis& analysis, size_t limit) {
  return shares("Impact by role", "Role", in_order(analysis.impact_by_role), limit);
}

Section impact_by_block(const Analysis& analysis, size_t limit) {
  return shares("Impact by block", "Block", in_order(analysis.impact_by_block), limit);
}

std::string role_text(const LayerResult& layer) {
  return layer.role.value_or("") +
         (layer.role && layer.block ? std::format(":{}", *layer.block) : "");
}

std::string score_heading(const Analysis& analysis) {
  const LanguageFigures figures = figures_for_db(analysis, 0);
  if (figures.kl) return "KL";
  return figures.pooled_cosine ? "Pooled cosine" : "SQNR";
}

Cell score_cell(const Analysis& analysis, const ErrorFigures& score) {
  Cell cell = error_cell(score);
  if (score.new_non_finite > 0 || score.sqnr_db.value_or(kMaxSqnrDb) >= kMaxSqnrDb) return cell;
  const LanguageFigures figures = figures_for_db(analysis, score.sqnr_db.value_or(0));
  if (figures.kl) cell.text = kl_text(*figures.kl);
  if (figures.pooled_cosine) cell.text = cosine_text(*figures.pooled_cosine);
  return cell;
}

}  // namespace quantscope::report::outline
