// Times one inference on each simulated target against the float model in ONNX Runtime, on one
// core.
//
// usage: targets_bench FLOAT.onnx QUANTIZED.onnx

#include <algorithm>
#include <chrono>
#include <format>
#include <iostream>

#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/on_target.h"
#include "core/targets/target_file.h"
#include "native/platform/disk_files.h"
#include "tests/support/run_model.h"

namespace quantscope {
namespace {

constexpr int kRuns = 31;

/// Each run of a model is timed, and the median counts.
class Stopwatch {
 public:
  Stopwatch(const Model& model, const Simulator* chip)
      : outputs_(model.graph.outputs),
        inputs_(random_inputs(model)),
        runner_(real_runtime(), model, outputs_, {.simulator = chip}) {}

  void run() {
    const auto start = std::chrono::steady_clock::now();
    Runner::Pass pass(runner_, inputs_);
    for (const std::string& name : outputs_) pass.get(name);
    times_.emplace_back(std::chrono::steady_clock::now() - start);
  }

  double median_ms() {
    std::ranges::sort(times_);
    return times_[times_.size() / 2].count();
  }

 private:
  std::vector<std::string> outputs_;
  TensorMap inputs_;
  Runner runner_;
  std::vector<std::chrono::duration<double, std::milli>> times_;
};

void measure(const std::string& float_path, const std::string& quantized_path) {
  const native::DiskFiles files;
  const Model original = load_model(files, float_path);
  const Model quantized = load_model(files, quantized_path);
  std::cout << std::format("{:18}{:>10}{:>14}{:>8}\n", "", "float ms", "simulated ms", "ratio");
  for (const std::string& name : targets::builtin_target_names()) {
    const targets::Target target = targets::load_target(name, files);
    const jobs::OnTarget on(jobs::lift_for(target, quantized), target);
    Stopwatch in_float(original, nullptr);
    Stopwatch simulated(on.model, &on.chip);
    for (int run = 0; run < kRuns; ++run) {
      in_float.run();
      simulated.run();
    }
    std::cout << std::format("{:18}{:10.1f}{:14.1f}{:8.1f}\n", name, in_float.median_ms(),
                             simulated.median_ms(), simulated.median_ms() / in_float.median_ms());
  }
}

}  // namespace
}  // namespace quantscope

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: targets_bench FLOAT.onnx QUANTIZED.onnx");
  quantscope::measure(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
