#include "core/report/report_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/report/formats/csv.h"
#include "core/report/formats/html.h"
#include "core/report/formats/markdown.h"
#include "tests/core/analysis/example.h"

namespace quantscope::report {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

/// With `text` in every place that comes from the user's files.
Analysis named(const std::string& text) {
  Analysis analysis = example_analysis();
  analysis.verdict.summary = analysis.warnings[0] = analysis.outputs[0].name = text;
  analysis.layers[0].tensor = analysis.layers[0].op_type = analysis.weights[0].tensor = text;
  analysis.unmatched[0].name = analysis.worst_samples[0].name = text;
  analysis.provenance.candidate.file = analysis.provenance.runtime = text;
  return analysis;
}

TEST(Html, MarksTheVerdict) {
  const std::string html = html_report(example_analysis());
  EXPECT_THAT(
      html, HasSubstr(R"(data-testid="verdict" data-status="degraded">)"
                      "\n<h2>Degraded</h2>\n<div>\n<p>The candidate departs from the reference."));
  EXPECT_THAT(html, HasSubstr(R"(11.5 dB<span class="qs-bar" style="--qs-share:77%">)"));
  EXPECT_THAT(html, HasSubstr("2 layers in graph order</summary>"));
}

TEST(Html, NamesStayText) {
  const std::string html = html_document(named("</title><script>\"&\xFF"));
  EXPECT_THAT(html, Not(HasSubstr("<script")));
  EXPECT_THAT(html, HasSubstr("&lt;/title&gt;&lt;script&gt;&quot;&amp;�"));
}

TEST(Markdown, HasTheVerdictAndTables) {
  const std::string text = markdown_report(example_analysis());
  EXPECT_THAT(text, HasSubstr("\n\n**Degraded.** The candidate departs from the reference.\n"));
  EXPECT_THAT(text, HasSubstr(R"(
## Worst layers

| Layer | Op | Isolated | | Accumulated | | Clipped | Codes |
| :-- | :-- | --: | :-- | --: | :-- | --: | --: |
| relu1 | Conv | 12.2 dB | ████▌ | 11.5 dB | ████▋ | 0.5% | 201/256 |
)"));
}

TEST(Markdown, NamesStayText) {
  const std::map<std::string, std::string> escapes = {
      {"conv_1.weight", "conv_1.weight"},
      {"a|b\nc\\", R"(a\|b c\\)"},
      {"<img>&", "&lt;img&gt;&amp;"},
      {"![x](https://a.test)", R"(!\[x\](https\://a.test))"},
      {"_a_ *b* `c`", R"(\_a\_ \*b\* \`c\`)"},
      {"    - www.a.test", R"(\- www\.a.test)"},
      {"1. # x", R"(1\. \# x)"},
  };
  for (const auto& [name, escaped] : escapes) {
    const std::string text = markdown_report(named(name));
    EXPECT_THAT(text, HasSubstr("\n| " + escaped + " | " + escaped + " | 12.2 dB"));
    EXPECT_THAT(text, HasSubstr("\n- " + escaped + "\n"));
  }
}

TEST(Csv, HasEachFigureUnderItsHeading) {
  Analysis analysis = example_analysis();
  analysis.layers[0].distribution.shape = {32};  // no comma, so that a plain split will do
  const std::string csv = layers_csv(analysis);
  const auto lines = split(trim(csv), '\n');
  ASSERT_EQ(lines.size(), 3);
  const auto row = [&](size_t line) {
    const auto headings = split(lines[0], ',');
    const auto values = split(lines[line], ',');
    EXPECT_EQ(values.size(), headings.size());
    std::map<std::string_view, std::string_view> cells;
    for (size_t i = 0; i < headings.size(); ++i) cells[headings[i]] = values.at(i);
    return cells;
  };
  EXPECT_THAT(row(1), IsSupersetOf({Pair("tensor", "relu1"), Pair("nodes", "conv1 act1"),
                                    Pair("method", "name"), Pair("accumulated_sqnr_db", "11.5"),
                                    Pair("accumulated_mean_shift", "-0.125"),
                                    Pair("accumulated_reference_range_min", "-1"),
                                    Pair("isolated_sqnr_db", "12.25"), Pair("isolated_mse", ""),
                                    Pair("shape", "[32]"), Pair("storage_zero_point", "-128"),
                                    Pair("codes_used", "201"), Pair("rescaled_max", "8")}));
  EXPECT_THAT(row(2), IsSupersetOf({Pair("isolated_non_finite", ""), Pair("storage_type", ""),
                                    Pair("isolated_missing", "its input is unpaired")}));
}

TEST(Csv, NamesAreQuotedAndNeverFormulas) {
  const std::map<std::string, std::string> fields = {
      {"a,\"b\"\n", R"("a,""b"" ")"}, {"=1+1", "'=1+1"}, {"+1", "'+1"},  {"-1", "'-1"},
      {"@SUM(A1)", "'@SUM(A1)"},      {"\t=1", "' =1"},  {"a=1", "a=1"}, {"a;=1", R"("a;=1")"}};
  for (const auto& [name, field] : fields) {
    EXPECT_THAT(layers_csv(named(name)), HasSubstr("\n" + field + ",conv1,"));
  }
}

TEST(ReportFiles, WithoutAViewerTheHtmlIsAWholeDocument) {
  const std::vector<NamedBytes> files = report_files(example_analysis(), "");
  const auto file = [](const char* name, const char* start) {
    return AllOf(Field(&NamedBytes::name, name), Field(&NamedBytes::bytes, StartsWith(start)));
  };
  EXPECT_THAT(files,
              ElementsAre(file("analysis.qscope", "PK"), file("report.html", "<!doctype html>"),
                          file("report.md", "# Quantscope"), file("layers.csv", "tensor,node,")));
  EXPECT_THAT(files[1].bytes, HasSubstr(html_report(example_analysis())));
}

std::string from_base64(std::string_view text) {
  std::string bytes;
  unsigned bits = 0;
  int held = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const int value = digit >= 'a'   ? digit - 'a' + 26
                      : digit >= 'A' ? digit - 'A'
                      : digit >= '0' ? digit - '0' + 52
                                     : (digit == '+' ? 62 : 63);
    bits = bits << 6 | value;
    held += 6;
    if (held < 8) continue;
    held -= 8;
    bytes += static_cast<char>(bits >> held);
  }
  return bytes;
}

TEST(ReportFiles, FillsTheViewersMarkers) {
  const std::string viewer = "<!--quantscope:report-->^<!--quantscope:bundle-->";
  // Names that differ in length vary the base64 padding.
  for (std::string name = "<!--quantscope:bundle-->"; name.size() < 32;
       name += std::to_string(name.size() % 10)) {
    const Analysis analysis = named(name);
    const std::string html = report_files(analysis, viewer)[1].bytes;
    const auto parts = split(html, '^');
    ASSERT_EQ(parts.size(), 2);
    EXPECT_EQ(parts[0], html_report(analysis));
    EXPECT_EQ(parts[1].size() % 4, 0);
    EXPECT_EQ(from_base64(parts[1]), write_bundle(analysis));
  }
}

TEST(ReportFiles, RefusesAViewerWithoutMarkers) {
  EXPECT_THROW(report_files({}, "<!--quantscope:bundle-->"), InputError);
}

}  // namespace
}  // namespace quantscope::report
