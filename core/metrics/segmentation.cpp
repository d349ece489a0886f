// Mean IoU between both models' masks, over the classes that either finds in any sample.

#include <map>

#include "core/metrics/metric.h"
#include "core/samples/images/picture.h"
#include "core/tensor/convert.h"

namespace quantscope::metrics {
namespace {

constexpr int64_t kSmallestMaskSide = 32;

int64_t channels_of(const OutputSketch& output) {
  const bool has_channels = output.tensor.rank() >= 4 && output.channel_axis;
  return has_channels ? output.tensor.shape()[*output.channel_axis] : 1;
}

std::optional<double> mean_iou(const std::map<int64_t, Overlap>& classes) {
  // Two empty masks agree, and prove nothing.
  if (classes.size() < 2) return std::nullopt;
  double sum = 0;
  for (const auto& [label, overlap] : classes) sum += overlap.share();
  return sum / static_cast<double>(classes.size());
}

class MaskAgreement final : public Metric {
 public:
  MaskAgreement(const OutputSketch& output, bool is_named)
      : class_axis_(channels_of(output) > 1 ? output.channel_axis : std::nullopt),
        threshold_(output.holds_probabilities() ? 0.5F : 0.0F),
        may_be_an_image_(!is_named && output.op_type == "Sigmoid") {}

  void add(const Sample& /*sample*/, std::span<const Tensor> reference,
           std::span<const Tensor> candidate) override {
    const std::vector<int64_t> expected = classes_in(reference[outputs[0]]);
    std::vector<int64_t> actual = classes_in(candidate[outputs[0]]);
    actual.resize(expected.size(), -1);
    std::map<int64_t, Overlap> own;
    for (size_t start = 0, end = 0; start < expected.size(); start = end) {
      const auto alike = [&] {
        return expected[end] == expected[start] && actual[end] == actual[start];
      };
      while (end < expected.size() && alike()) ++end;
      own[expected[start]].either += end - start;
      Overlap& other = own[actual[start]];
      (expected[start] == actual[start] ? other.both : other.either) += end - start;
    }
    own.erase(-1);
    for (const auto& [label, overlap] : own) {
      overlaps[label].both += overlap.both;
      overlaps[label].either += overlap.either;
    }
    if (const std::optional<double> iou = mean_iou(own)) scores.add(*iou);
    if (!may_be_an_image_) return;
    const auto is_undecided = [](float value) { return value > 0.1F && value < 0.9F; };
    signs[kUndecided] += static_cast<uint64_t>(
        std::ranges::count_if(to_vector<float>(reference[outputs[0]]), is_undecided));
    signs[kPixels] += expected.size();
  }

  std::optional<Answers> answers(const Sample& /*sample*/, std::span<const Tensor> reference,
                                 std::span<const Tensor> candidate) const override {
    const Tensor& expected = reference[outputs[0]];
    const Tensor& actual = candidate[outputs[0]];
    Shape sides = expected.shape();
    if (class_axis_) sides[*class_axis_] = 1;
    std::erase(sides, 1);
    if (sides.size() < 2 || expected.size() == 0 || actual.shape() != expected.shape())
      return std::nullopt;
    const auto height = static_cast<size_t>(sides[sides.size() - 2]);
    const auto width = static_cast<size_t>(sides.back());
    return Answers{{.mask = mask_picture(classes_in(expected), width, height)},
                   {.mask = mask_picture(classes_in(actual), width, height)}};
  }

  std::optional<double> value() const override { return mean_iou(overlaps); }

  /// A depth map or a restored image ends in a Sigmoid too, but does not keep to its two ends.
  bool is_borne_out() const override {
    return !signs.contains(kPixels) || 4 * signs.at(kUndecided) < signs.at(kPixels);
  }

 private:
  static constexpr int64_t kPixels = 0;
  static constexpr int64_t kUndecided = 1;

  std::vector<int64_t> classes_in(const Tensor& mask) const {
    if (!is_float(mask.type())) return to_vector<int64_t>(mask);
    if (class_axis_) return arg_max(mask, *class_axis_);
    std::vector<int64_t> classes;
    for (const float value : to_vector<float>(mask)) classes.push_back(value > threshold_ ? 1 : 0);
    return classes;
  }

  std::optional<size_t> class_axis_;
  float threshold_;
  bool may_be_an_image_;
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
  // Scores at the image's size. Up to four channels may as well be an image or an optical flow.
  const int64_t channels = channels_of(output);
  return sides == image_size && !output.is_called({"emb", "feat", "desc", "heat"}) &&
         (channels > 4 || (channels > 1 && output.is_called({"logit", "seg", "mask"})));
}

}  // namespace

template <>
Metrics find_metrics<Task::segmentation>(const TaskEvidence& evidence) {
  Metrics found;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    const OutputSketch& output = evidence.outputs[i];
    const bool first_possible = evidence.named && found.empty() && output.tensor.rank() >= 2;
    if (!first_possible && !plainly_segments(output, evidence.image_size)) continue;
    found.push_back(std::make_unique<MaskAgreement>(output, evidence.named));
    found.back()->task = Task::segmentation;
    found.back()->outputs = {i};
  }
  return found;
}

}  // namespace quantscope::metrics
