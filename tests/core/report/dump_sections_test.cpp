#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/report/formats/csv.h"
#include "core/report/formats/html.h"
#include "core/report/formats/markdown.h"
#include "core/report/formats/terminal.h"
#include "tests/core/analysis/example.h"

namespace quantscope::report {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Three layers, of which the second was paired by its place.
Analysis against_a_dump() {
  Analysis analysis{.samples = 1,
                    .unmatched = {{Side::candidate, "<cut>.bin", "it is cut short"}},
                    .provenance = {.candidate = {.is_dump = true}}};
  for (const std::string name : {"a", "b", "c"}) {
    LayerResult& layer = analysis.layers.emplace_back(layer_at(name, 20, std::nullopt));
    layer.candidate_tensor = name + ".bin";
    layer.accumulated.elements = 4096;
    layer.method = name == "b" ? MatchMethod::structure : MatchMethod::value;
    layer.dumped = {.type = "int8",
                    .layout = "NHWC",
                    .confidence = name == "b" ? 0.6 : 0.97,
                    .basis = name == "b" ? "its place in the order" : "its values"};
  }
  return analysis;
}

TEST(DumpSections, SayHowThePairsWereMadeAndWhichAreDoubtful) {
  EXPECT_THAT(terminal_report(against_a_dump(), {}), HasSubstr(R"(
Pairing
  By     Tensors  Read as  Layout  Least confidence
  value        2  int8     NHWC                 97%
  place        1  int8     NHWC                 60%

Doubtful pairs
  Layer  File   Confidence  Paired by
  b      b.bin         60%  its place in the order
)"));
}

TEST(DumpSections, GiveTheReplayInCodesAndEachFault) {
  Analysis analysis = against_a_dump();
  analysis.layers[0].replay = Replay{.largest = 1};
  analysis.layers[1].replay = Replay{37.25, 0.05, true, "Its codes wrap around."};
  const std::string text = markdown_report(analysis);
  EXPECT_THAT(text, HasSubstr("## Faulty layers (1)\n\n- b (b.bin): Its codes wrap around.\n"));
  EXPECT_THAT(text, HasSubstr("| a | Conv | 1.0 codes |"));
}

TEST(DumpSections, ListDifferingCodesInGraphOrder) {
  Analysis analysis = against_a_dump();
  analysis.layers[0].code_differences = CodeDifferences{};
  analysis.layers[1].code_differences = CodeDifferences{3, 1, {{0, {0, 2, 1}, 5, 6}}};
  analysis.layers[2].code_differences = CodeDifferences{900, 255, {{0, {7}, 127, -128}}};
  EXPECT_THAT(terminal_report(analysis, {}), HasSubstr(R"(
Differing codes
  Layer     Elements    Largest  First
  b        3 of 4096     1 code  [0, 2, 1]: 6, not 5
  c      900 of 4096  255 codes  [7]: -128, not 127
  The codes are equal in 1 of 3 integer tensors)"));
  EXPECT_THAT(layers_csv(analysis), HasSubstr(",900,255,0,[7],127,-128,"));
}

TEST(DumpSections, HtmlListsEveryPairAndEveryUnmatchedFile) {
  const std::string html = html_report(against_a_dump());
  EXPECT_THAT(html, ContainsRegex("3 pairs</summary>.*>c.bin<.*>its values<"));
  EXPECT_THAT(html, ContainsRegex("one by one</summary>.*>&lt;cut&gt;.bin<.*>it is cut short<"));
}

TEST(DumpSections, TwoModelsHaveNone) {
  EXPECT_THAT(html_report(example_analysis()),
              Not(ContainsRegex("Pairing|pairs|Faulty|Differing|Replay|one by one")));
}

}  // namespace
}  // namespace quantscope::report
