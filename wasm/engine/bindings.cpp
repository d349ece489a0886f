// The engine's side of web/engine/core.d.ts: requests in, outcomes out.

#include <emscripten/bind.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/jobs/audit_job.h"
#include "core/jobs/browser/preview_job.h"
#include "core/jobs/browser/recompute_job.h"
#include "core/jobs/compare_job.h"
#include "core/jobs/intake/sort_files.h"
#include "core/jobs/quantize_job.h"
#include "core/jobs/sides/sides.h"
#include "core/jobs/survey_job.h"
#include "core/jobs/tune_job.h"
#include "core/samples/data_file.h"
#include "core/targets/target_file.h"
#include "wasm/engine/byte_view.h"
#include "wasm/engine/dropped_files.h"
#include "wasm/engine/web_runtime.h"

namespace quantscope::engine {
namespace {

using emscripten::val;

/// A sample's tensors are held twice, by the runtime and by us, each in at most 4 GB.
constexpr uint64_t kTensorMemory = uint64_t{512} << 20;

/// It never throws Cancelled: the page cancels by ending the worker.
class PageProgress final : public Progress {
 public:
  explicit PageProgress(val host) : host_(std::move(host)) {}

  void report(std::string_view stage, size_t done, size_t total) override {
    host_.call<void>("report", std::string(stage), done, total);
  }

 private:
  val host_;
};

/// The page as the host of jobs.
class PageHost {
 public:
  explicit PageHost(const val& host)
      : runtime_(open_web_runtime(host["runtime"], host["runtimeVersion"].as<std::string>())),
        files_(host["files"]),
        progress_(host) {}

  const Host& get() const { return host_; }

 private:
  std::unique_ptr<Runtime> runtime_;
  DroppedFiles files_;
  CallingThread workers_;
  PageProgress progress_;
  Host host_{*runtime_, files_, workers_, progress_, kTensorMemory};
};

template <typename Bytes>
val copy_of(const Bytes& bytes) {
  return byte_view(as_bytes(std::span(bytes))).template call<val>("slice");
}

val object(std::initializer_list<std::pair<const char*, val>> fields) {
  val result = val::object();
  for (const auto& [name, value] : fields) result.set(name, value);
  return result;
}

template <typename Job>
val outcome_of(Job job) {
  const auto failure = [](const char* kind, const std::string& message) {
    return object({{"kind", val(kind)}, {"message", val(message)}});
  };
  try {
    return object({{"kind", val("done")}, {"result", job()}});
  } catch (const InputError& error) {
    return failure("bad-input", error.what());
  } catch (const std::bad_alloc& error) {
    return failure("out-of-memory", error.what());
  } catch (const std::exception& error) {
    return failure("fault", error.what());
  }
}

val to_js(const std::optional<jobs::Comparand>& side) {
  if (!side) return val::null();
  return object({{"path", val(side->path)},
                 {"form", val(side->form)},
                 {"weights", val::array(side->weights)},
                 {"dumped", val::array(side->dumped)},
                 {"bytes", val(static_cast<double>(side->bytes))}});
}

val to_js(const jobs::DataGroup& group) {
  return object({{"name", val(group.name)},
                 {"description", val(group.description)},
                 {"files", val::array(group.files)},
                 {"flags", val::array(group.flags)}});
}

val to_js(const jobs::UnusedFile& file) {
  return object(
      {{"path", val(file.path)}, {"reason", val(file.reason)}, {"faulty", val(file.faulty)}});
}

val to_js(const jobs::ValueSpan& span) {
  return object({{"min", val(span.min)}, {"mean", val(span.mean)}, {"max", val(span.max)}});
}

val to_js(const std::optional<Picture>& picture) {
  if (!picture) return val::null();
  return object({{"width", val(picture->width)},
                 {"height", val(picture->height)},
                 {"rgb", copy_of(picture->rgb)}});
}

val to_js(const NamedBytes& file) {
  return object({{"name", val(file.name)}, {"bytes", copy_of(file.bytes)}});
}

val to_js(const jobs::InputPreview& input);

template <typename Item>
val to_js(const std::vector<Item>& items) {
  val array = val::array();
  for (const Item& item : items) array.call<void>("push", to_js(item));
  return array;
}

val to_js(const jobs::InputPreview& input) {
  return object({{"name", val(input.name)},
                 {"type", val(input.type)},
                 {"picture", to_js(input.picture)},
                 {"values", to_js(input.values)}});
}

/// `given` is messages.ts's Values.
template <typename Request>
Request request_from(const val& given) {
  options::Values values;
  const val names = val::global("Object").call<val>("keys", given);
  for (const std::string& name : emscripten::vecFromJSArray<std::string>(names))
    values[name] = emscripten::vecFromJSArray<std::string>(given[name]);
  Request request;
  assign(in_scope(options_of(request), options::kPage), values);
  return request;
}

config::CompareRequest comparison_from(const val& given) {
  return request_from<config::CompareRequest>(given);
}

/// `given` is messages.ts's ChosenRoles.
jobs::ChosenRoles roles_from(const val& given) {
  // In the order of jobs::FileRole.
  constexpr auto kNames =
      std::to_array<std::string_view>({"reference", "candidate", "inputs", "labels", "map",
                                       "side-file", "target", "encodings", "unused"});
  jobs::ChosenRoles roles;
  for (const val& entry : emscripten::vecFromJSArray<val>(given)) {
    const auto place = std::ranges::find(kNames, entry[1].as<std::string>()) - kNames.begin();
    roles[entry[0].as<std::string>()] = static_cast<jobs::FileRole>(place);
  }
  return roles;
}

val sort(const val& dropped, double most_model_bytes, const val& roles) {
  return outcome_of([&] {
    const DroppedFiles files(dropped);
    const jobs::SortedFiles sorted = jobs::sort_files(
        files, files.paths(), static_cast<uint64_t>(most_model_bytes), roles_from(roles));
    return object({{"reference", to_js(sorted.reference)},
                   {"candidate", to_js(sorted.candidate)},
                   {"model", to_js(sorted.model)},
                   {"map", val(sorted.map)},
                   {"sideFiles", val::array(sorted.side_files)},
                   {"builtinTargets", val::array(targets::builtin_target_names())},
                   {"targets", val::array(sorted.targets)},
                   {"encodings", val(sorted.encodings)},
                   {"data", to_js(sorted.data)},
                   {"labels", val(sorted.labels)},
                   {"classFolders", val(sorted.class_folders)},
                   {"configs", val::array(sorted.configs)},
                   {"unused", to_js(sorted.unused)}});
  });
}

val preview(const val& request, const val& dropped) {
  return outcome_of([&] {
    const jobs::Preview first = jobs::run_preview(DroppedFiles(dropped), comparison_from(request));
    return object({{"sample", val(first.sample)},
                   {"samples", val(first.samples)},
                   {"inputs", to_js(first.inputs)},
                   {"warnings", val::array(first.warnings)},
                   {"normalization", val(first.normalization)},
                   {"asksNormalization", val(first.asks_normalization)}});
  });
}

val survey(const std::string& model, const val& host) {
  return outcome_of(
      [&] { return copy_of(write_bundle(jobs::run_survey(model, PageHost(host).get()))); });
}

val size_up(const val& request, const val& host) {
  return outcome_of([&] {
    const jobs::Workload work =
        jobs::open_sides(comparison_from(request), PageHost(host).get())->workload();
    return object({{"samples", val(work.samples)},
                   {"tensorBytes", val(static_cast<double>(work.tensor_bytes))}});
  });
}

val compare_shard(const val& request, size_t number, size_t count, const val& host) {
  return outcome_of([&] {
    return copy_of(
        jobs::run_compare_shard(comparison_from(request), {number, count}, PageHost(host).get()));
  });
}

val compare(const val& request, const val& shards, const val& host) {
  return outcome_of([&] {
    config::CompareRequest flags = comparison_from(request);
    flags.shards_to_merge = emscripten::vecFromJSArray<std::string>(shards);
    return copy_of(write_bundle(jobs::run_compare(flags, PageHost(host).get())));
  });
}

val quantize_model(const val& given, const val& host) {
  return outcome_of([&] {
    auto request = request_from<config::QuantizeRequest>(given);
    const std::string stem = std::string(file_stem(request.model)) + ".q";
    request.output = stem + ".onnx";
    jobs::Quantization result = jobs::run_quantize(request, PageHost(host).get());
    std::vector<NamedBytes> files = std::move(result.model);
    if (!result.statistics.empty())
      files.push_back({stem + ".qstats", std::move(result.statistics)});
    std::ranges::move(result.encodings, std::back_inserter(files));
    std::ranges::move(result.preprocessed, std::back_inserter(files));
    return object({{"bundle", copy_of(write_bundle(result.analysis))}, {"files", to_js(files)}});
  });
}

val amend(const val& given, const val& host) {
  return outcome_of([&] {
    auto request = request_from<config::QuantizeRequest>(given);
    const PageHost page(host);
    std::vector<std::string> remedies = std::exchange(request.remedies, {});
    request.output = request.amend;
    request.diagnose = false;
    const std::string before = write_bundle(jobs::run_quantize(request, page.get()).analysis);
    request.output = std::string(file_stem(request.amend)) + ".fixed.onnx";
    request.remedies = std::move(remedies);
    request.diagnose = true;
    const jobs::Quantization after = jobs::run_quantize(request, page.get());
    return object({{"before", copy_of(before)},
                   {"bundle", copy_of(write_bundle(after.analysis))},
                   {"files", to_js(after.model)}});
  });
}

val tune(const val& given, const val& host) {
  return outcome_of([&] {
    const auto request = request_from<config::TuneRequest>(given);
    const auto tell = [&](const Attempt& attempt, config::QuantizeRequest recipe) {
      recipe.task = request.task;
      val values = val::object();
      for (const auto& [name, texts] : values_of(in_scope(options_of(recipe), options::kPage)))
        values.set(name, val::array(texts));
      host.call<void>("attempt",
                      object({{"summary", val(attempt.summary)},
                              {"sqnrDb", val(attempt.sqnr_db)},
                              {"figure", attempt.figure ? val(*attempt.figure) : val::null()},
                              {"wideShare", val(attempt.cost.wide_share)},
                              {"bytes", val(static_cast<double>(attempt.cost.bytes))},
                              {"request", values}}));
    };
    jobs::Tuned result = jobs::run_tune(request, PageHost(host).get(), tell);
    const Tuning& tuning = result.analysis.tuning.value();
    const auto chosen = std::ranges::find_if(tuning.curve, &Attempt::chosen) - tuning.curve.begin();
    result.model.push_back(
        {std::string(file_stem(request.start.output)) + "_config.json", std::move(result.config)});
    return object({{"bundle", copy_of(write_bundle(result.analysis))},
                   {"files", to_js(result.model)},
                   {"chosen", val(chosen)}});
  });
}

val audit(const val& given, const val& host) {
  return outcome_of([&] {
    jobs::Audit result =
        jobs::run_audit(request_from<config::AuditRequest>(given), PageHost(host).get());
    std::vector<NamedBytes> files = std::move(result.fixed);
    std::ranges::move(result.encodings, std::back_inserter(files));
    return object({{"bundle", copy_of(write_bundle(result.analysis))}, {"files", to_js(files)}});
  });
}

/// A worker recomputes for one comparison all its life.
val recompute(const val& request, const val& plane, const val& host) {
  return outcome_of([&] {
    static PageHost page(host);
    static jobs::Recomputer recomputer(comparison_from(request), page.get());
    return copy_of(write_bundle(
        recomputer.planes({plane["tensor"].as<std::string>(), plane["sample"].as<size_t>(),
                           plane["channel"].as<size_t>()})));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(engine) {
  emscripten::function("sortFiles", sort);
  emscripten::function("preview", preview);
  emscripten::function("survey", survey);
  emscripten::function("sizeUp", size_up);
  emscripten::function("measureShard", compare_shard);
  emscripten::function("compare", compare);
  emscripten::function("quantize", quantize_model);
  emscripten::function("amend", amend);
  emscripten::function("tune", tune);
  emscripten::function("audit", audit);
  emscripten::function("recompute", recompute);
}

}  // namespace quantscope::engine
