#include "core/jobs/compare_job.h"

#include <new>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/trim_excerpts.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/jobs/sides/sides.h"

namespace quantscope::jobs {

namespace {

Task task_named(const std::string& text) {
  if (text == "regression") return Task::none;
  const auto found = std::ranges::find(kTasks, text, &TaskWords::name);
  if (found != kTasks.end()) return static_cast<Task>(found - kTasks.begin());
  std::vector<std::string> names;
  for (const TaskWords& task : std::span(kTasks).subspan(1)) names.emplace_back(task.name);
  std::ranges::sort(names);
  throw InputError("--task " + text, "there is no such task",
                   "Use " + join(names) + ", regression or auto");
}

metrics::TaskChoice task_in(const config::CompareRequest& request) {
  return parse_task(request.task, request.metric, request.main_outputs);
}

}  // namespace

metrics::TaskChoice parse_task(const std::string& text, const metrics::MetricFunction& metric,
                               std::vector<std::string> main_outputs) {
  metrics::TaskChoice choice{.metric = metric, .main_outputs = std::move(main_outputs)};
  if (text == "auto") return choice;
  if (metric)
    throw InputError("--task " + text, "the metric takes its place", "Give one of the two");
  choice.named = task_named(text);
  return choice;
}

Analysis run_compare(const config::CompareRequest& request, const Host& host) {
  const metrics::TaskChoice task = task_in(request);
  const std::unique_ptr<Sides> sides = open_sides(request, host);
  Analysis analysis = sides->measure(task);
  analysis.provenance.version = version();
  analysis.provenance.runtime = host.runtime.description();
  analysis.provenance.fusion = request.fusion;
  if (!request.diagnose) analysis.findings_missing = kDiagnosisIsOff;
  judge(analysis);
  try {
    if (request.diagnose) sides->diagnose(task, analysis);
  } catch (const std::bad_alloc&) {
    // It holds more models at once than the comparison, which stands without it.
    analysis.warnings.emplace_back(
        "The diagnosis ran out of memory, so impact and findings may be missing. On the command "
        "line, 'quantscope compare' may use all of the machine's.");
    analysis.findings_missing = "the diagnosis ran out of memory";
  }
  judge(analysis);
  trim_excerpts(analysis);
  return analysis;
}

std::string run_compare_shard(const config::CompareRequest& request, Shard shard,
                              const Host& host) {
  if (!request.state.empty())
    throw InputError("--shard", "with --state, each sample needs the one before it",
                     "Give one of the two");
  return open_sides(request, host)->measure_shard(task_in(request), shard);
}

}  // namespace quantscope::jobs
