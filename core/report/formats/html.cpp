#include "core/report/formats/html.h"

#include <format>
#include <string_view>

#include "core/analysis/wording.h"
#include "core/report/formats/html_style.h"
#include "core/report/outline.h"
#include "core/report/text.h"

namespace quantscope::report {
namespace {

using outline::Cell;
using outline::Column;
using outline::Content;
using outline::Section;
using outline::Tone;

constexpr outline::Limits kHtmlLimits = {.layers = 10, .others = 5};

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      default: result += letter;
    }
  }
  return result;
}

/// With its leading space, to follow other classes.
std::string_view class_of(Tone tone) {
  switch (tone) {
    case Tone::good: return " qs-good";
    case Tone::warning: return " qs-warning";
    case Tone::bad: return " qs-bad";
    case Tone::plain: break;
  }
  return {};
}

std::string_view class_of(const Column& column) {
  if (column.content == Content::name) return "qs-name";
  if (column.content == Content::words) return "qs-words";
  return column.has_bars() ? "qs-number qs-barred" : "qs-number";
}

std::string bar(const Cell& cell) {
  return std::format(R"(<span class="qs-bar" style="--qs-share:{:.0f}%"></span>)", 100 * cell.bar);
}

std::string content_of(const Cell& cell) {
  if (cell.link.empty()) return escaped(cell.text);
  return std::format(R"(<a href="{}">{}</a>)", escaped(cell.link), escaped(cell.text));
}

std::string html_table(const Section& section) {
  std::string headings;
  std::vector<std::string> rows(section.rows());
  for (const Column& column : section.columns) {
    const std::string_view classes = class_of(column);
    const bool barred = column.has_bars();
    headings += std::format(R"(<th class="{}">{}</th>)", classes, escaped(column.heading));
    for (size_t row = 0; row < rows.size(); ++row) {
      const Cell& cell = column.cells[row];
      rows[row] += std::format(R"(<td class="{}{}">{}{}</td>)", classes, class_of(cell.tone),
                               content_of(cell), barred ? bar(cell) : "");
    }
  }
  std::string html = R"(<div class="qs-scroll"><table>)";
  html += "<thead><tr>" + headings + "</tr></thead><tbody>\n";
  for (const std::string& row : rows) html += "<tr>" + row + "</tr>\n";
  return html + "</tbody></table></div>\n";
}

std::string list(const Section& section) {
  std::string html = "<ul>\n";
  for (const std::string& item : section.items) html += "<li>" + escaped(item) + "</li>\n";
  return html + "</ul>\n";
}

std::string html_cards(const Section& section) {
  std::string html = "<div class=\"qs-cards\">\n";
  for (const outline::Card& card : section.cards) {
    html += std::format(R"(<article class="qs-card" data-testid="{}"><h4>{} <small>{}</small></h4>)"
                        "\n<p>{}</p>\n<dl>",
                        card.text.empty() ? "example" : "finding", escaped(card.title),
                        escaped(card.tag), escaped(card.text));
    for (const auto& [label, text, is_code] : card.facts) {
      html += std::format("<dt>{}</dt><dd{}>{}</dd>", label, is_code ? R"( class="qs-code")" : "",
                          escaped(text));
    }
    html += "</dl></article>\n";
  }
  return html + "</div>\n";
}

std::string body_of(const Section& section) {
  if (!section.cards.empty()) return html_cards(section);
  return section.rows() > 0 ? html_table(section) : list(section);
}

std::string aside(std::string_view text) {
  return text.empty() ? "" : R"(<p class="qs-aside">)" + escaped(text) + "</p>\n";
}

std::string block(const Section& section) {
  return std::format("<{0}{6}><{1} class=\"qs-title{2}\">{3}</{1}>\n{4}{5}</{0}>\n",
                     section.appendix ? "details" : "section", section.appendix ? "summary" : "h3",
                     class_of(section.tone), escaped(section.title), body_of(section),
                     aside(section.footnote), section.leads ? " class=\"qs-lead\"" : "");
}

std::string verdict(const Analysis& analysis) {
  const Status status = analysis.verdict.status;
  std::string lines;
  for (const std::string& line : lines_of(analysis.verdict))
    lines += "<p>" + escaped(line) + "</p>\n";
  return std::format(R"(<div class="qs-verdict{}" data-testid="{}" data-status="{}">)"
                     "\n<h2>{}</h2>\n<div>\n{}</div>\n{}</div>\n",
                     class_of(outline::tone_of(status)),
                     status == Status::unmeasured ? "survey" : "verdict", name_of(status),
                     outline::headline_of(analysis), lines, aside(outline::subject_of(analysis)));
}

std::string fragment(const std::string& lead, std::span<const Section> sections) {
  std::string html = std::format("<div class=\"qs-report\">\n<style>{}</style>\n", kReportStyle);
  html += lead;
  for (const Section& section : sections) html += block(section);
  return html + "</div>\n";
}

std::string document(std::string_view subject, const std::string& body) {
  return std::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta {}>
<link rel="icon" href="data:,">
<title>Quantscope: {}</title>
</head>
<body style="max-width: 1200px; margin: 0 auto; padding: 24px">
{}</body>
</html>
)",
                     kGeneratorMark, escaped(subject), body);
}

}  // namespace

std::string html_report(const Analysis& analysis, std::string_view index) {
  const std::string link =
      index.empty()
          ? ""
          : std::format(R"(<a class="qs-index" href="{}">All reports</a>)", escaped(index));
  return fragment(link + verdict(analysis), outline::sections_of(analysis, kHtmlLimits));
}

std::string html_document(const Analysis& analysis, std::string_view index) {
  return document(outline::subject_of(analysis), html_report(analysis, index));
}

std::string html_document(std::string_view subject, std::span<const Section> sections) {
  return document(subject,
                  fragment(std::format("<h1>Quantscope: {}</h1>\n", escaped(subject)), sections));
}

}  // namespace quantscope::report
