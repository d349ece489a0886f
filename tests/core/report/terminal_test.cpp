#include "core/report/formats/terminal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/strings.h"
#include "core/report/text.h"
#include "tests/core/analysis/example.h"

namespace quantscope::report {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(Terminal, GivesTheVerdictAndThenEverySection) {
  const std::string text = terminal_report(example_analysis(), {.columns = 120});
  EXPECT_THAT(text, StartsWith("Degraded\n  The candidate departs from the reference.\n"
                               "  int8.onnx (Q/DQ) against float.onnx (float32), 200 samples\n"));
  EXPECT_THAT(text, HasSubstr(R"(
Worst layers
  Layer  Op    Isolated           Accumulated           Clipped    Codes
  relu1  Conv   12.2 dB ██████        11.5 dB ██████▏      0.5%  201/256
  top    TopK         –               33.0 dB ██▊             –        –
)"));
  for (const char* line :
       {"logits +11.5 dB .* 65.0% +7.5 dB at axis 1, index 4 +0.9600 +4.5\n", "mask +exact",
        "conv1.weight +21.5 dB .* 1.0 dB +int8 per tensor +2.0 dB at index 1",
        "cat.png +NaN/Inf .* 3 +5 +8\n", "- extra .candidate.: nothing in",
        "- top: its input is unpaired", "- Two images were grey", "- 200 images from photos",
        "rescales the channels of 1 layer"}) {
    EXPECT_THAT(text, ContainsRegex(line));
  }
}

TEST(Terminal, ShowsOnlyTheWorstAndSaysHowManyThereAre) {
  Analysis analysis;
  for (int i = 0; i < 30; ++i) {
    analysis.layers.push_back(layer_at("layer" + std::to_string(i), 20, 50 - i));
    analysis.unmatched.push_back({Side::reference, "lost" + std::to_string(i), "no twin"});
  }
  const std::string text = terminal_report(analysis, {});
  EXPECT_THAT(text, ContainsRegex("Worst layers .10 of 30.\n[^\n]*\n  layer29 "));
  EXPECT_THAT(text, HasSubstr("layer20 "));
  EXPECT_THAT(text, Not(HasSubstr("layer19 ")));
  EXPECT_THAT(text, HasSubstr("- lost0, lost1, lost2 and 27 more (reference): no twin\n"));
}

TEST(Terminal, NamesNoWorstLayerIfAllAreExact) {
  const Analysis analysis{.layers = {layer_at("a", 200, 200)}};
  EXPECT_THAT(terminal_report(analysis, {}), Not(HasSubstr("Worst")));
}

TEST(Terminal, FitsTheWidth) {
  Analysis analysis = example_analysis();
  std::string name = "start";
  for (int i = 0; i < 20; ++i) name += "/卷积block";
  name += "/end";
  analysis.layers[0].tensor = analysis.layers[0].op_type = analysis.outputs[0].name = name;
  analysis.weights[0].tensor = analysis.weights[0].layer = analysis.verdict.summary = name;
  for (const size_t columns : {40, 41, 60, 79, 80, 100, 200}) {
    const std::string text = terminal_report(analysis, {.columns = columns});
    EXPECT_THAT(text, ContainsRegex("\n  start[^\n]*…[^\n]*/end [^\n]*12.2 dB[^\n]*11.5 dB"));
    for (const std::string_view line : split(text, '\n')) {
      EXPECT_LE(display_width(line), columns) << line;
      EXPECT_EQ(printable(line), line);
    }
  }
}

TEST(Terminal, TheOnlyEscapeCodesAreItsOwnColours) {
  Analysis analysis = example_analysis();
  analysis.layers[0].tensor = analysis.warnings[0] = analysis.provenance.candidate.file = "\x1b[2J";
  EXPECT_THAT(terminal_report(analysis, {}), Not(HasSubstr("\x1b")));
  const std::string coloured = terminal_report(analysis, {.colour = true});
  EXPECT_THAT(coloured, HasSubstr("\x1b[31m12.2 dB\x1b[0m"));
  EXPECT_THAT(coloured, Not(HasSubstr("\x1b[2J")));
}

}  // namespace
}  // namespace quantscope::report
