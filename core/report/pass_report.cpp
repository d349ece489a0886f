#include "core/report/pass_report.h"

#include <algorithm>

#include "core/analysis/wording.h"

namespace quantscope::report {
namespace {

std::string measure_of(const PassResult& pass) {
  if (pass.changed == 0) return "no change";
  const std::string figure = !pass.sqnr_db                 ? "not measured"
                             : *pass.sqnr_db == kMaxSqnrDb ? "same outputs"
                                                           : decibels(*pass.sqnr_db);
  return pass.kept ? figure : "failed, " + figure;
}

}  // namespace

std::vector<outline::Section> pass_report(const Analysis& analysis) {
  using outline::Tone;
  const Status status = analysis.verdict.status;
  const bool has_failed = !std::ranges::all_of(analysis.passes, &PassResult::kept);
  outline::Section passes{.title = "Passes"};
  for (const PassResult& pass : analysis.passes)
    passes.cards.push_back({pass.name, measure_of(pass), pass.summary});
  std::string headline = status > Status::fine ? "Changed" : outline::headline_of(analysis);
  if (status == Status::unmeasured) headline = "Unverified";

  std::vector<outline::Section> sections = {
      std::move(passes),
      {.title = has_failed ? "Failed" : headline,
       .items = lines_of(analysis.verdict),
       .footnote = outline::subject_of(analysis),
       .tone = status == Status::unmeasured ? Tone::warning : outline::tone_of(status)},
      {.title = "Warnings", .items = analysis.warnings, .tone = Tone::warning},
      {.title = "Notes", .items = analysis.provenance.notes}};
  std::erase_if(sections, [](const outline::Section& each) {
    return each.items.empty() && each.cards.empty();
  });
  return sections;
}

}  // namespace quantscope::report
