#include "core/jobs/browser/recompute_job.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <format>

#include "core/tensor/npy.h"
#include "tests/support/expectations.h"
#include "tests/support/memory_files.h"
#include "tests/support/onnx_text.h"
#include "tests/support/real_runtime.h"

namespace quantscope::jobs {
namespace {

using testing::FloatNear;
using testing::Pointwise;

constexpr size_t kSamples = 5;
constexpr size_t kChannels = 6;
constexpr size_t kCells = 64;

/// Adds `offset` to its input, and doubles the sum.
std::string model_with(float offset) {
  return serialized_model(
      std::format("g (float[1,6,8,8] input) => (float[1,6,8,8] twice) <float offset = {{{:.4f}}}, "
                  "float two = {{2.0}}> "
                  "{{ sum = Add(input, offset) twice = Mul(sum, two) }}",
                  offset));
}

/// A sample's input, `x`, as `gain * x + offset`.
std::vector<float> values_of(size_t sample, float gain, float offset) {
  std::vector<float> values;
  for (size_t i = sample * kChannels * kCells; values.size() < kChannels * kCells; ++i) {
    values.push_back(gain * 4 * static_cast<float>(std::sin(static_cast<double>(i * i))) + offset);
  }
  return values;
}

class Silence final : public Progress {
 public:
  void report(std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) override {}
};

/// The reference adds 1 and the candidate 1.0625, each as a model and as a dump.
class Recompute : public testing::Test {
 protected:
  Recompute() {
    files_.add("reference.onnx", model_with(1));
    files_.add("candidate.onnx", model_with(1.0625));
    for (size_t sample = 0; sample < kSamples; ++sample) {
      const auto add = [&](const std::string& path, float gain, float offset) {
        files_.add(path,
                   write_npy(Tensor::of<float>({1, 6, 8, 8}, values_of(sample, gain, offset))));
      };
      add(std::format("data/{}.npy", sample), 1, 0);
      for (const auto& [side, offset] : {std::pair("golden", 1.0F), {"board", 1.0625F}}) {
        const std::string folder = std::format("{}/sample_{}/", side, sample);
        add(folder + "input.npy", 1, 0);
        add(folder + "sum.npy", 1, offset);
        add(folder + "twice.npy", 2, 2 * offset);
      }
    }
  }

  /// Every plane of "twice" has these offsets, as the reference and then as the candidate.
  void expect_planes(const config::CompareRequest& request, Excerpts LayerResult::* view,
                     float reference, float candidate) {
    Recomputer recomputer(request, host_);
    for (const auto& [sample, channel] : {std::pair<size_t, size_t>(3, 0), {3, 5}, {0, 5}}) {
      const Analysis answer = recomputer.planes({"twice", sample, channel});
      const Plane& plane = (answer.layers.at(0).*view).planes.at(0);
      const auto expected = [&](float offset) {
        const std::vector<float> all = values_of(sample, 2, offset);
        const std::span part = std::span(all).subspan(channel * kCells, kCells);
        return std::vector(part.begin(), part.end());
      };
      EXPECT_THAT(plane.reference, Pointwise(FloatNear(1e-5F), expected(reference)));
      EXPECT_THAT(plane.candidate, Pointwise(FloatNear(1e-5F), expected(candidate)));
    }
    EXPECT_REFUSED(recomputer.planes({"twice", kSamples, 0}), "twice", "sample 5");
    EXPECT_REFUSED(recomputer.planes({"nonesuch", 0, 0}), "nonesuch");
  }

 private:
  MemoryFiles files_;
  CallingThread workers_;
  Silence progress_;
  Host host_{real_runtime(), files_, workers_, progress_, 1U << 30};
};

TEST_F(Recompute, OfTwoModels) {
  const config::CompareRequest request{"reference.onnx", "candidate.onnx", {.data = {"data"}}};
  expect_planes(request, &LayerResult::accumulated_excerpts, 2, 2.125);
  // By itself, the layer is given the reference's sum.
  expect_planes(request, &LayerResult::isolated_excerpts, 2, 2);
}

TEST_F(Recompute, OfAModelAndADump) {
  const config::CompareRequest request{"reference.onnx", "board"};
  expect_planes(request, &LayerResult::accumulated_excerpts, 2, 2.125);
  // The replay is given the device's sum.
  expect_planes(request, &LayerResult::isolated_excerpts, 2.125, 2.125);
}

TEST_F(Recompute, OfTwoDumps) {
  expect_planes({"golden", "board"}, &LayerResult::accumulated_excerpts, 2, 2.125);
}

}  // namespace
}  // namespace quantscope::jobs
