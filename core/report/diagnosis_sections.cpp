#include "core/report/diagnosis_sections.h"

#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "core/report/language_sections.h"
#include "core/report/table_maker.h"

namespace quantscope::report::outline {
namespace {

using enum Content;

std::string for_a_shell(const std::string& word) {
  const auto is_plain = [](char letter) {
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z') ||
           std::string_view("_-+=/.,:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string proof_text(const Finding& finding) {
  if (!finding.proof) return "None: " + finding.proof_missing + ".";
  const Proof& proof = *finding.proof;
  std::string text =
      std::format("On {}, the {}", counted(proof.samples, "other sample"), describe(proof));
  for (const auto& [figure, change] :
       {std::pair("agreement", proof.agreement), {"accuracy", proof.accuracy}}) {
    if (change)
      text += std::format(", {} from {} to {}", figure, percent(change->before),
                          percent(change->after));
  }
  return text + ".";
}

std::string cost_text(const RemedyCost& cost) {
  const auto& [before, after, is_free] = cost;
  if (is_free)
    return std::format("Free: no layer gets more bits, and the model has {}.",
                       size_text(after.bytes));
  std::string text =
      std::format("Size {} to {}, wide multiply-adds {} to {}", size_text(before.bytes),
                  size_text(after.bytes), percent(before.wide_share), percent(after.wide_share));
  if (before.latency_ms && after.latency_ms)
    text += std::format(", CPU latency {:.2f} to {:.2f} ms", *before.latency_ms, *after.latency_ms);
  return text + ".";
}

Card card_of(const Finding& finding) {
  Card card{.title = finding.cause,
            .tag = finding.is_global ? "global" : "local",
            .text = finding.summary,
            .facts = {{"Remedy", finding.remedy.summary}, {"Proof", proof_text(finding)}}};
  if (const std::optional<Proof>& proof = finding.proof) {
    if (proof->before_db == -kMaxSqnrDb) {
      card.tag += ", makes the outputs finite";
    } else if (proof->kl || proof->pooled_cosine) {
      card.tag += std::format(", removes {} of the loss",
                              percent(1 - std::pow(10, -proof->recovered_db() / 10)));
    } else {
      card.tag += ", recovers " + decibels(proof->recovered_db());
    }
  }
  if (finding.cost) card.facts.push_back({"Cost", cost_text(*finding.cost)});
  std::vector<std::string> words;
  std::ranges::transform(finding.remedy.args, std::back_inserter(words), for_a_shell);
  if (!words.empty()) card.facts.push_back({"Flags", join(words, " "), true});
  if (finding.remedy.xslim != "{}") card.facts.push_back({"XSlim", finding.remedy.xslim, true});
  return card;
}

std::string meaning_of(const LadderStage& rung) {
  if (rung.stage == "prepared") return "every quantizer off";
  if (rung.stage == "weights" || rung.stage == "activations") return rung.stage + " only";
  if (rung.stage == "both") return "weights and activations";
  return rung.stage == "target" ? "simulated target" : rung.stage;
}

}  // namespace

Section findings(std::span<const Finding> all) {
  Section section{.title = "Findings", .leads = true};
  std::ranges::transform(all, std::back_inserter(section.cards), card_of);
  if (std::ranges::any_of(all, [](const Finding& each) { return !each.remedy.args.empty(); })) {
    section.footnote =
        "To apply a remedy, add its flags to 'quantscope quantize FLOAT --data … -o OUT'. "
        "'quantscope tune' combines remedies.";
  }
  return section;
}

Section ladder(const Analysis& analysis) {
  std::vector<const LadderStage*> rungs = in_order(analysis.ladder);
  std::erase_if(rungs, [](const LadderStage* rung) { return !rung->sqnr_db; });
  if (rungs.size() <= 2) return {};
  const auto error = [&](const LadderStage& rung) {
    return score_cell(analysis, {.sqnr_db = rung.sqnr_db,
                                 .new_non_finite = rung.sqnr_db == -kMaxSqnrDb ? 1U : 0U});
  };
  TableMaker table("Where the accuracy goes", std::move(rungs), SIZE_MAX);
  table.add("Stage", words, meaning_of, kEssential);
  table.add(score_heading(analysis), number, error, kEssential);
  table.add("Agreement", number,
            [](auto& rung) { return rung.agreement ? percent(*rung.agreement) : ""; });
  return table.finish(std::format("The worst output at each stage, over {}.",
                                  counted(analysis.ladder_samples, "sample")));
}

Section tuning_curve(const Analysis& analysis) {
  if (!analysis.tuning) return {};
  const Tuning& tuning = *analysis.tuning;
  const auto outcome = [](const Attempt& row) {
    return row.chosen ? Cell{"result", Tone::good} : Cell{row.kept ? "kept" : "dropped"};
  };
  const auto latency = [](const Attempt& row) {
    return row.cost.latency_ms ? std::format("{:.1f} ms", *row.cost.latency_ms) : "";
  };
  TableMaker table("Accuracy against cost", in_order(tuning.curve), SIZE_MAX);
  table.add("Step", words, [](auto& row) { return row.step; }, kEssential);
  table.add(
      score_heading(analysis), number,
      [&](auto& row) {
        return Cell{score_cell(analysis, {.sqnr_db = row.sqnr_db}).text,
                    sqnr_cell(row.sqnr_db).tone};
      },
      kEssential);
  if (!tuning.goal.starts_with("sqnr_db")) {
    table.add(
        "Goal's figure", number,
        [](auto& row) { return row.figure ? std::format("{:.4f}", *row.figure) : ""; }, kEssential);
  }
  table.add(
      "Over 8 bits", number, [](auto& row) { return percent(row.cost.wide_share); }, kEssential);
  table.add("Outcome", words, outcome, kEssential);
  table.add("Size", number, [](auto& row) { return size_text(row.cost.bytes); });
  table.add("Boundaries", number, [](auto& row) { return std::to_string(row.cost.boundaries); });
  table.add("Latency", number, latency);
  table.add("What it tried", name, [](auto& row) { return row.summary; });
  Section section = table.finish(
      std::format("On the search's {}. Over 8 bits is the share of multiply-adds; a boundary is a "
                  "conversion between "
                  "precisions; the latency is ONNX Runtime's on one thread of this CPU.",
                  counted(tuning.search_samples, "sample")));
  section.leads = true;
  return section;
}

}  // namespace quantscope::report::outline
