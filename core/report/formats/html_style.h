#pragma once

#include <string_view>

namespace quantscope::report {

/// Reaches nothing outside .qs-report, as the report is also inserted into the page.
inline constexpr std::string_view kReportStyle = R"css(
.qs-report {
  --qs-text: light-dark(#1c2128, #e4e9ef); --qs-muted: light-dark(#59636e, #9aa5b1);
  --qs-line: light-dark(#d8dee4, #343b44); --qs-well: light-dark(#eef1f4, #232931);
  --qs-good: light-dark(#17753a, #56c271); --qs-warning: light-dark(#935f00, #e0ac3f);
  --qs-bad: light-dark(#c4262e, #ff7b72); --qs-tone: light-dark(#7d93ad, #66809e);
  color: var(--qs-text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
.qs-report h1 { margin: 0; font-size: 24px; font-weight: 600; }
.qs-report a { color: light-dark(#1f62c4, #6ea8ff); }
.qs-good { --qs-tone: var(--qs-good); color: var(--qs-tone); }
.qs-warning { --qs-tone: var(--qs-warning); color: var(--qs-tone); }
.qs-bad { --qs-tone: var(--qs-bad); color: var(--qs-tone); }
.qs-verdict {
  padding: 14px 18px; border-left: 4px solid; border-radius: 6px;
  background: color-mix(in srgb, currentColor 9%, transparent);
}
.qs-verdict h2 { margin: 0; font-size: 22px; color: inherit; }
.qs-verdict p { margin: 4px 0 0; max-width: 90ch; color: var(--qs-text); }
.qs-verdict p:first-child { font-weight: 600; }
.qs-report .qs-aside { margin: 8px 0 0; font-size: 13px; color: var(--qs-muted); }
.qs-report .qs-title { margin: 26px 0 6px; font-size: 16px; font-weight: 600; }
.qs-report summary { cursor: pointer; }
.qs-report ul { margin: 0; padding-left: 20px; max-width: 100ch; }
.qs-cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(460px, 100%), 1fr)); gap: 10px; }
.qs-card { padding: 10px 14px; border: 1px solid var(--qs-line); border-radius: 6px; font-size: 14px; }
.qs-card h4 { margin: 0; font-size: 15px; }
.qs-card small { margin-left: 6px; font-size: 13px; font-weight: 400; color: var(--qs-muted); }
.qs-card p { margin: 2px 0 6px; }
.qs-card dl { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 2px 10px; margin: 0; }
.qs-card dt { color: var(--qs-muted); }
.qs-card dd { margin: 0; }
.qs-code {
  padding: 1px 6px; border-radius: 4px; background: var(--qs-well); font: 12px/19px ui-monospace, monospace;
  white-space: nowrap; overflow-x: auto; scrollbar-width: thin; user-select: all;
}
.qs-scroll { overflow-x: auto; }
.qs-report table { width: 100%; border-collapse: collapse; font-size: 14px; }
.qs-report :is(th, td) {
  padding: 5px 20px 5px 0; border-bottom: 1px solid var(--qs-line);
  text-align: left; white-space: nowrap;
}
.qs-report :is(th, td):last-child { padding-right: 0; }
.qs-report th { font-size: 13px; font-weight: 500; color: var(--qs-muted); }
.qs-report td.qs-name {
  min-width: 16ch; font: 13px/1.5 ui-monospace, monospace; white-space: normal;
}
.qs-report .qs-number { text-align: right; font-variant-numeric: tabular-nums; }
.qs-report th.qs-barred, .qs-report th.qs-barred:last-child { padding-right: 102px; }
.qs-report td.qs-barred:last-child { padding-right: 20px; }
.qs-bar {
  display: inline-block; width: 72px; height: 8px; margin-left: 10px; border-radius: 2px;
  background: linear-gradient(to right, var(--qs-tone) var(--qs-share), var(--qs-well) 0);
  print-color-adjust: exact;
}
)css";

}  // namespace quantscope::report
