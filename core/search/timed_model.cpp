#include "core/search/timed_model.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/graph/onnx/onnx_file.h"

namespace quantscope::search {

TimedModel::TimedModel(Model model, const TensorMap& inputs, const Runtime& runtime, bool profiles)
    : outputs_(model.graph.outputs) {
  // The runtime writes names into its profile without escaping them.
  const auto breaks_json = [](char letter) {
    return letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ';
  };
  for (Node& node : model.graph.nodes) std::ranges::replace_if(node.name, breaks_json, '_');
  SessionRequest request = session_request(model);
  request.profile = profiles;
  session_ = runtime.create_session(request);
  for (const std::string& name : model.graph.inputs)
    inputs_.push_back({name, inputs.at(name).raw()});
  run();
}

std::vector<KernelCall> TimedModel::profile() {
  constexpr std::string_view kSuffix = "_kernel_time";
  run();
  const auto trace =
      nlohmann::json::parse(session_->end_profile(), nullptr, /*allow_exceptions=*/false);
  if (!trace.is_array()) throw RuntimeError("its profile cannot be read");
  std::vector<KernelCall> calls;
  std::vector<KernelCall> last_run;
  for (const nlohmann::json& event : trace) {
    std::string name = event.value("name", "");
    if (name == "model_run") last_run = std::exchange(calls, {});
    if (!name.ends_with(kSuffix)) continue;
    name.resize(name.size() - kSuffix.size());
    calls.push_back(
        {std::move(name), event.value("/args/op_name"_json_pointer, ""), event.value("dur", 0.0)});
  }
  return last_run;
}

void TimedModel::time(std::span<TimedModel* const> models) {
  using Clock = std::chrono::steady_clock;
  constexpr Milliseconds kLongEnough{200};
  constexpr int kMostRuns = 20;
  const Clock::time_point began = Clock::now();
  for (int turn = 0; turn < kMostRuns && (turn < 2 || Clock::now() - began < kLongEnough); ++turn) {
    for (TimedModel* model : models) {
      const Clock::time_point start = Clock::now();
      model->run();
      model->fastest_ = std::min<Milliseconds>(model->fastest_, Clock::now() - start);
    }
  }
}

}  // namespace quantscope::search
