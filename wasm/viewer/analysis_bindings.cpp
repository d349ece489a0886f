// The half of web/viewer/core.d.ts that needs no canvas: opening, describing and exporting.

#include <emscripten/bind.h>

#include <algorithm>
#include <exception>
#include <set>
#include <string>
#include <utility>

#include "core/analysis/audit_summary.h"
#include "core/analysis/bundle.h"
#include "core/analysis/changes.h"
#include "core/analysis/json.h"
#include "core/analysis/redact.h"
#include "core/base/error.h"
#include "core/report/formats/csv.h"
#include "core/report/formats/html.h"
#include "core/report/formats/markdown.h"
#include "core/report/layer_names.h"
#include "core/report/report_files.h"
#include "wasm/viewer/metrics.h"
#include "wasm/viewer/shown.h"

namespace quantscope::viewer {
namespace {

using emscripten::val;

Scene& scene() { return shown.value().scene(); }

/// Why it failed, or nothing.
template <typename Work>
std::string refusal_of(Work work) {
  try {
    work();
    return "";
  } catch (const InputError& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "The analysis needs more memory than the browser gives a page. `quantscope report` on "
           "the command line has no such limit.";
  }
}

std::string open(std::string bundle, const std::string& name) {
  return refusal_of([&] { shown.emplace(read_bundle(file_in_memory(std::move(bundle)), name)); });
}

std::string set_baseline(std::string bundle, const std::string& name) {
  return refusal_of([&] {
    Analysis baseline = read_bundle(file_in_memory(std::move(bundle)), name);
    if (!are_of_one_model(baseline, scene().analysis)) {
      throw InputError(name, "it has another reference than the analysis on show",
                       "Choose a comparison of the same model");
    }
    shown->set_baseline(std::move(baseline));
  });
}

val describe_shown() {
  const Analysis& analysis = scene().analysis;
  val views = val::array();
  for (const Page page : shown->pages())
    views.call<void>("push", std::string(kPageNames.at(static_cast<size_t>(page))));
  val metrics = val::object();
  for (const Metric* metric : metrics_of(scene()))
    metrics.set(std::string(metric->key), std::string(metric->title));
  std::set<std::string> operators;
  for (const LayerResult& layer : analysis.layers) operators.insert(layer.op_type);
  operators.erase("");

  val findings = val::array();
  for (const Finding& finding : analysis.findings) {
    val entry = val::object();
    entry.set("tensors", val::array(finding.tensors));
    entry.set("args", val::array(finding.remedy.args));
    findings.call<void>("push", entry);
  }

  val outline = val::object();
  outline.set("findings", findings);
  outline.set("subject", report::outline::subject_of(analysis));
  outline.set("views", views);
  outline.set("metrics", metrics);
  outline.set("operators", val::array(operators.begin(), operators.end()));
  outline.set("unmatched", analysis.unmatched.size());
  outline.set("isSurvey", scene().is_survey());
  outline.set("isAudit", is_audit(analysis));
  outline.set("isRedacted", analysis.provenance.redacted);
  outline.set("hasBlocks", std::ranges::any_of(analysis.layers, [](const LayerResult& layer) {
                return layer.block.has_value();
              }));
  outline.set("hasModules", std::ranges::any_of(analysis.layers, [](const LayerResult& layer) {
                return report::module_path(layer.node).size() > 1;
              }));
  outline.set("hasMap", !analysis.map.empty());
  return outline;
}

bool set(const std::string& key, const std::string& text) { return shown.value().set(key, text); }

val state() {
  val texts = val::object();
  for (const auto& [key, text] : shown.value().state()) texts.set(key, text);
  return texts;
}

size_t matches() { return std::ranges::count(scene().shown(), true); }

std::string json() { return to_json(scene().analysis); }
std::string written_report() { return report::html_report(scene().analysis); }

std::string file_of(const Analysis& analysis, const std::string& format, bool is_redacted,
                    const std::string& viewer) {
  if (format == "html") {
    std::string earlier;
    if (const std::optional<Baseline>& baseline = scene().baseline)
      earlier = write_bundle(is_redacted ? redacted(baseline->analysis) : baseline->analysis);
    return report::report_page(analysis, write_bundle(analysis), viewer, {.baseline = earlier});
  }
  if (format == "md") return report::markdown_report(analysis);
  if (format == "csv") return report::layers_csv(analysis);
  if (format == "map") return report::map_csv(analysis);
  return format == "json" ? to_json(analysis) + "\n" : write_bundle(analysis);
}

val export_as(const std::string& format, bool redact, const std::string& viewer) {
  const Analysis& analysis = scene().analysis;
  const std::string file = file_of(redact ? redacted(analysis) : analysis, format, redact, viewer);
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  return val(emscripten::typed_memory_view(file.size(), bytes)).call<val>("slice");
}

void allow_recomputing() { scene().planes.can_recompute = true; }

val take_request() {
  const std::optional<PlaneKey> key = scene().planes.take_request();
  if (!key) return val::null();
  val request = val::object();
  request.set("tensor", scene().analysis.layers[key->layer].tensor);
  request.set("sample", key->sample);
  request.set("channel", key->channel);
  return request;
}

void answer(std::string bundle) {
  scene().planes.answer(read_bundle(file_in_memory(std::move(bundle)), "planes").layers.at(0), "");
}

void answer_with_failure(std::string reason) { scene().planes.answer({}, std::move(reason)); }

}  // namespace

EMSCRIPTEN_BINDINGS(analysis) {
  using emscripten::function;
  function("open", open);
  function("setBaseline", set_baseline);
  function("describe", describe_shown);
  function("set", set);
  function("state", state);
  function("matches", matches);
  function("json", json);
  function("writtenReport", written_report);
  function("export", export_as);
  function("allowRecomputing", allow_recomputing);
  function("takeRequest", take_request);
  function("answer", answer);
  function("answerWithFailure", answer_with_failure);
}

}  // namespace quantscope::viewer
