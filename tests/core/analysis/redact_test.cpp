#include "core/analysis/redact.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "core/analysis/bundle.h"
#include "core/analysis/fields.h"
#include "core/analysis/judging/verdict.h"
#include "tests/core/analysis/example.h"

namespace quantscope {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kMarker = "SECRET";

/// Calls `visit` on every string with its path. With `fills`, on at least one of every member.
template <typename T>
void for_each_text(T& value, const std::string& path, bool fills, auto visit) {
  if constexpr (Is<T, std::string>) {
    visit(path, value);
  } else if constexpr (Optional<T>) {
    if (fills) value = typename T::value_type{};
    if (value) for_each_text(*value, path, fills, visit);
  } else if constexpr (List<T>) {
    if (fills) value.resize(1);
    for (auto& item : value) for_each_text(item, path, fills, visit);
  } else if constexpr (std::is_class_v<T> && !Is<T, Range>) {
    fields(value, [&](const char* key, auto& member) {
      for_each_text(member, path.empty() ? key : path + "." + key, fills, visit);
    });
  }
}

/// Every string is the marker, and then its own path.
Analysis marked() {
  Analysis analysis;
  for_each_text(analysis, "", true, [](const std::string& path, std::string& text) {
    text = std::string(kMarker) + "<" + path + ">";
  });
  return analysis;
}

/// The members whose text is still somewhere in the analysis, if only as a part of a sentence.
std::set<std::string> survivors(Analysis analysis) {
  std::set<std::string> paths;
  for_each_text(analysis, "", false, [&](const std::string& /*path*/, const std::string& text) {
    for (size_t at = text.find(kMarker); at != std::string::npos; at = text.find(kMarker, at + 1)) {
      const size_t first = text.find('<', at) + 1;
      paths.insert(text.substr(first, text.find('>', first) - first));
    }
  });
  return paths;
}

/// Our own words, a target's description, and what only a model can have named.
const std::set<std::string> kNeverFromSamples = {"audit.layer",
                                                 "audit.model.granularity",
                                                 "audit.model.type",
                                                 "audit.role",
                                                 "audit.rule",
                                                 "audit.target.granularity",
                                                 "audit.target.type",
                                                 "audit.tensor",
                                                 "findings.cause",
                                                 "gaps.kind",
                                                 "impact_by_block.name",
                                                 "impact_by_role.name",
                                                 "layers.role",
                                                 "ladder.stage",
                                                 "layers.dumped.layout",
                                                 "layers.dumped.type",
                                                 "layers.op_type",
                                                 "layers.storage.granularity",
                                                 "layers.storage.type",
                                                 "map.layout",
                                                 "map.type",
                                                 "passes.name",
                                                 "provenance.candidate.form",
                                                 "provenance.provider.cpu_nodes",
                                                 "provenance.provider.name",
                                                 "provenance.reference.form",
                                                 "provenance.runtime",
                                                 "provenance.version",
                                                 "target.alternatives.caveat",
                                                 "target.alternatives.options",
                                                 "target.alternatives.summary",
                                                 "target.checked_against",
                                                 "target.name",
                                                 "target.obstacles.kind",
                                                 "target.obstacles.node",
                                                 "target.obstacles.op_type",
                                                 "target.obstacles.summary",
                                                 "target.options",
                                                 "target.runtime_nodes",
                                                 "tuning.curve.step",
                                                 "tuning.curve.summary",
                                                 "tuning.goal",
                                                 "tuning.stopped",
                                                 "weights.storage.granularity",
                                                 "weights.storage.type"};

const std::set<std::string> kNamedByTheReference = {"findings.proof.output",
                                                    "findings.tensors",
                                                    "first_divergence",
                                                    "layers.inputs",
                                                    "layers.node",
                                                    "layers.nodes",
                                                    "layers.tensor",
                                                    "map.tensor",
                                                    "outputs.name",
                                                    "provenance.reference.file",
                                                    "provenance.reference.producer",
                                                    "weights.layer",
                                                    "weights.tensor"};

const std::set<std::string> kNamedByTheCandidate = {
    "layers.candidate_tensor",       "outputs.candidate_name", "provenance.candidate.file",
    "provenance.candidate.producer", "unmatched.name",         "weights.candidate_tensor"};

class Redacting : public testing::TestWithParam<Analysis (*)(const Analysis&)> {};

INSTANTIATE_TEST_SUITE_P(Levels, Redacting, testing::Values(redacted, without_samples));

TEST_P(Redacting, KeepsOnlyTheNamesThatModelsGave) {
  Analysis analysis = marked();
  analysis.unmatched[0].side = Side::candidate;
  const auto expect_to_keep = [&](std::initializer_list<std::set<std::string>> groups) {
    std::set<std::string> allowed;
    for (const auto& group : groups) allowed.insert(group.begin(), group.end());
    if (GetParam() == without_samples && !analysis.provenance.reference.is_dump)
      allowed.insert("provenance.reference.fingerprint");
    // The summary is written anew for just one of them.
    for (const Status status : {Status::identical, Status::fine, Status::inconclusive,
                                Status::degraded, Status::broken, Status::unmeasured}) {
      analysis.verdict.status = status;
      EXPECT_EQ(survivors(GetParam()(analysis)), allowed);
    }
  };
  analysis.samples = 2;
  expect_to_keep({kNeverFromSamples, kNamedByTheReference, kNamedByTheCandidate});
  analysis.provenance.candidate.is_dump = true;
  expect_to_keep({kNeverFromSamples, kNamedByTheReference});
  analysis.provenance.reference.is_dump = true;
  analysis.layers[0].nodes.clear();
  expect_to_keep({kNeverFromSamples});
}

TEST_P(Redacting, DoesNotTrustAnEarlierVersionsRedaction) {
  Analysis analysis = marked();
  analysis.provenance.redacted = true;
  const Analysis kept = GetParam()(analysis);
  EXPECT_THAT(survivors(kept), Not(testing::Contains("warnings")));
  EXPECT_TRUE(kept.provenance.redacted);
  EXPECT_FALSE(is_free_of_samples(analysis));
  EXPECT_TRUE(is_free_of_samples(kept));
}

TEST_P(Redacting, ChangesNothingTheSecondTime) {
  Analysis analysis = example_analysis();
  analysis.provenance.reference.is_dump = analysis.provenance.candidate.is_dump = true;
  analysis.layers[0].nodes.clear();
  judge(analysis);
  const Analysis once = GetParam()(analysis);
  EXPECT_EQ(write_bundle(GetParam()(once)), write_bundle(once));
}

TEST_P(Redacting, KeepsAStatusThatWouldNowBeJudgedOtherwise) {
  const Analysis stored{.verdict = {Status::fine, "The candidate is close."},
                        .samples = 100,
                        .outputs = {output_at("y", 1)}};
  const Verdict verdict = GetParam()(stored).verdict;
  EXPECT_EQ(verdict.status, Status::fine);
  EXPECT_EQ(verdict.summary, "The summary is redacted.");
}

TEST_P(Redacting, KeepsTheKindOfAGap) {
  Analysis analysis{.samples = 100,
                    .outputs = {output_at("y", 40)},
                    .gaps = {{kPartialDump, "'SECRET' was not read.", "Copy 'SECRET' again."}}};
  judge(analysis);
  Analysis kept = GetParam()(analysis);
  EXPECT_EQ(kept.gaps.at(0).kind, kPartialDump);
  EXPECT_EQ(kept.gaps[0].reason, "Only a part of the dump was checked.");
  EXPECT_THAT(kept.verdict.summary, Not(HasSubstr(kMarker)));
  judge(kept);
  EXPECT_EQ(kept.verdict.status, Status::inconclusive);
}

TEST_P(Redacting, KeepsOnlyRemediesThatChangeLayers) {
  const auto kept = [](std::vector<std::string> args) {
    const Analysis analysis{.findings = {{.remedy = {"Do this.", std::move(args)}}}};
    return GetParam()(analysis).findings[0].remedy;
  };
  EXPECT_THAT(kept({"--amend", "clinic/q.onnx", "--remedy", "16-bit=y"}).args,
              testing::ElementsAre("--amend", "q.onnx", "--remedy", "16-bit=y"));
  EXPECT_EQ(kept({"--mean", "123.456", "--remedy", "ranges"}).summary, "The remedy is redacted.");
  EXPECT_EQ(kept({}).summary, "The remedy is redacted.");
}

TEST(WithoutSamples, KeepsTheModelsValuesAndNoOthers) {
  const Analysis whole = example_analysis();
  const Analysis kept = without_samples(whole);
  EXPECT_EQ(kept.weights[0].distribution.histograms.reference,
            whole.weights[0].distribution.histograms.reference);
  EXPECT_EQ(kept.layers[0].distribution.storage.value().scale, 0.0625);
  EXPECT_TRUE(kept.layers[0].distribution.histograms.reference.counts.empty());
  EXPECT_TRUE(kept.layers[0].distribution.channels.value().reference_max.empty());
  EXPECT_FALSE(kept.layers[0].accumulated.reference_range);
  EXPECT_FALSE(kept.worst_samples[0].label);
  EXPECT_FALSE(kept.provenance.redacted);
}

}  // namespace
}  // namespace quantscope
