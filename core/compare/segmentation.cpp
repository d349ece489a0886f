// Mean IoU between both models' masks, over the classes that either finds in any sample.

#include <map>

#include "core/compare/task.h"
#include "core/tensor/convert.h"

namespace quantscope {
namespace {

constexpr int64_t kSmallestMaskSide = 32;

int64_t channels_of(const OutputSketch& output) {
  const bool has_channels = output.tensor.rank() >= 4 && output.channel_axis;
  return has_channels ? output.tensor.shape()[*output.channel_axis] : 1;
}

class MaskAgreement final : public Agreement {
 public:
  explicit MaskAgreement(const OutputSketch& output)
      : class_axis_(channels_of(output) > 1 ? output.channel_axis : std::nullopt),
        threshold_(output.holds_probabilities() ? 0.5F : 0.0F) {}

  void add(std::span<const Tensor> reference, std::span<const Tensor> candidate) override {
    const std::vector<int64_t> expected = classes_in(reference[outputs[0]]);
    std::vector<int64_t> actual = classes_in(candidate[outputs[0]]);
    actual.resize(expected.size(), -1);
    for (size_t start = 0, end = 0; start < expected.size(); start = end) {
      const auto alike = [&] {
        return expected[end] == expected[start] && actual[end] == actual[start];
      };
      while (end < expected.size() && alike()) ++end;
      overlaps[expected[start]].either += end - start;
      Overlap& other = overlaps[actual[start]];
      (expected[start] == actual[start] ? other.both : other.either) += end - start;
    }
    overlaps.erase(-1);
  }

  std::optional<double> value() const override {
    // Two empty masks agree, and prove nothing.
    if (overlaps.size() < 2) return std::nullopt;
    double sum = 0;
    for (const auto& [label, overlap] : overlaps) sum += overlap.share();
    return sum / static_cast<double>(overlaps.size());
  }

 private:
  std::vector<int64_t> classes_in(const Tensor& mask) const {
    if (!is_float(mask.type())) return to_vector<int64_t>(mask);
    if (class_axis_) return arg_max(mask, *class_axis_);
    std::vector<int64_t> classes;
    for (const float value : to_vector<float>(mask)) classes.push_back(value > threshold_ ? 1 : 0);
    return classes;
  }

  std::optional<size_t> class_axis_;
  float threshold_;
};

bool plainly_segments(const OutputSketch& output, const Shape& image_size) {
  Shape sides = output.tensor.shape();
  if (channels_of(output) > 1) {
    sides.erase(sides.begin() + static_cast<ptrdiff_t>(*output.channel_axis));
  }
  std::erase_if(sides, [](int64_t size) { return size < kSmallestMaskSide; });
  if (image_size.empty() || sides.size() != 2) return false;
  if (output.op_type == "Softmax" || output.op_type == "ArgMax") return true;
  if (output.op_type == "Sigmoid") return channels_of(output) == 1;
  // Scores at the image's size. One, three or four channels may as well be another image.
  const int64_t channels = channels_of(output);
  return sides == image_size && (channels == 2 || channels > 4);
}

}  // namespace

Agreements segmentation_agreements(const TaskClues& clues) {
  Agreements found;
  for (size_t i = 0; i < clues.outputs.size(); ++i) {
    const OutputSketch& output = clues.outputs[i];
    const bool first_possible = clues.named && found.empty() && output.tensor.rank() >= 2;
    if (!first_possible && !plainly_segments(output, clues.image_size)) continue;
    found.push_back(std::make_unique<MaskAgreement>(output));
    found.back()->task = Task::segmentation;
    found.back()->outputs = {i};
  }
  return found;
}

}  // namespace quantscope
