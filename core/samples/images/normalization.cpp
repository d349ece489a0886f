#include "core/samples/images/normalization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope::inline samples {

Range ImageNormalization::range() const {
  Range whole{INFINITY, -INFINITY};
  for (size_t channel = 0; channel < std::max(mean.size(), std.size()); ++channel) {
    const double offset = mean[channel % mean.size()];
    const double divisor = std[channel % std.size()];
    whole = {std::min(whole.min, -offset / divisor), std::max(whole.max, (255 - offset) / divisor)};
  }
  return whole;
}

ImageNormalization ImageNormalization::for_grey() const {
  const auto average = [](const std::vector<double>& values) {
    return std::vector{std::reduce(values.begin(), values.end()) /
                       static_cast<double>(values.size())};
  };
  return {name, description, average(mean), average(std)};
}

std::span<const ImageNormalization> usual_normalizations() {
  static const std::vector<ImageNormalization> kAll = {
      {"none", "0..255"},
      {"unit", "0..1", {0}, {255}},
      {"signed", "-1..1", {127.5}, {127.5}},
      {"imagenet",
       "normalized by ImageNet's mean and deviation",
       {123.675, 116.28, 103.53},
       {58.395, 57.12, 57.375}},
      // Caffe's
      {"", "0..255 less a mean", {104, 117, 123}, {1}, true}};
  return kAll;
}

const ImageNormalization* normalization_named(std::string_view name) {
  const std::span<const ImageNormalization> all = usual_normalizations();
  const auto found = std::ranges::find(all, name, &ImageNormalization::name);
  return name.empty() || found == all.end() ? nullptr : &*found;
}

bool is_like(Range range, Range usual, double tolerance) {
  const double slack = tolerance * (std::max(usual.max, 0.0) - std::min(usual.min, 0.0));
  return std::abs(std::min(range.min, 0.0) - std::min(usual.min, 0.0)) < slack &&
         std::abs(std::max(range.max, 0.0) - std::max(usual.max, 0.0)) < slack;
}

const ImageNormalization* normalization_like(Range range) {
  const std::span<const ImageNormalization> all = usual_normalizations();
  const auto found =
      std::ranges::find_if(all, [&](auto& each) { return is_like(range, each.range()); });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace quantscope::inline samples
