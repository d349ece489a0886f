#include "core/diagnose/label_check.h"

#include <array>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/diagnose/input_transform.h"
#include "core/diagnose/label_ranks.h"
#include "core/run/tap.h"
#include "core/tensor/convert.h"

namespace quantscope::diagnose {
namespace {

using Transform = std::function<Tensor(const Tensor&)>;

class Transformed final : public Samples {
 public:
  Transformed(std::shared_ptr<const Samples> samples, std::string input, Transform transform)
      : samples_(std::move(samples)), input_(std::move(input)), transform_(std::move(transform)) {}

  size_t size() const override { return samples_->size(); }
  Sample load(size_t index) const override {
    Sample sample = samples_->load(index);
    Tensor& tensor = sample.inputs.at(input_);
    tensor = convert(transform_(convert(tensor, ElementType::float32)), tensor.type());
    return sample;
  }
  std::vector<std::string> notes() const override { return samples_->notes(); }
  std::vector<std::string> warnings() const override { return samples_->warnings(); }

 private:
  std::shared_ptr<const Samples> samples_;
  std::string input_;
  Transform transform_;
};

Transform affine(float gain, float offset) {
  return [=](const Tensor& tensor) {
    std::vector<float> values = to_vector<float>(tensor);
    for (float& value : values) value = gain * value + offset;
    return Tensor::of(tensor.shape(), values);
  };
}

struct Preparation {
  std::vector<std::string> changes;
  DataOptions options;
  std::shared_ptr<const Samples> samples;
};

constexpr auto kSwapped = "with red and blue swapped (BGR against RGB)";

std::vector<std::pair<std::string, DataOptions>> other_options(const DataOptions& now,
                                                               bool is_bgr) {
  std::vector<std::pair<std::string, DataOptions>> all;
  all.emplace_back(kSwapped, now).second.color = {is_bgr ? "rgb" : "bgr"};
  for (const auto& [name, mean, deviation] :
       {std::tuple("as 0..255", "0", "1"),
        {"as 0..1", "0", "255"},
        {"as -1..1", "127.5", "127.5"},
        {"normalized by ImageNet's mean and deviation", "123.675,116.28,103.53",
         "58.395,57.12,57.375"},
        {"as 0..255 less ImageNet's mean", is_bgr ? "104,117,123" : "123,117,104", "1"}}) {
    DataOptions& options = all.emplace_back(name, now).second;
    options.normalize.clear();
    options.mean = {mean};
    options.std = {deviation};
  }
  for (const char* framing : {"crop", "stretch"}) {
    all.emplace_back(std::string("resized by ") + framing, now).second.preprocess = {framing};
  }
  return all;
}

std::vector<std::pair<std::string, Transform>> other_arrays(const Shape& shape) {
  // The last two take ImageNet's three means and deviations as one.
  std::vector<std::pair<std::string, Transform>> all = {
      {"divided by 255 (0..1 against 0..255)", affine(1 / 255.0F, 0)},
      {"multiplied by 255 (0..255 against 0..1)", affine(255, 0)},
      {"taken from 0..255 to -1..1", affine(1 / 127.5F, -1)},
      {"normalized from 0..255", affine(1 / 57.6F, -114.5F / 57.6F)},
      {"normalized from 0..1", affine(1 / 0.226F, -0.449F / 0.226F)},
      {"with one normalization undone (it is normalized twice)", affine(57.6F, 114.5F)}};
  if (!rgb_axis(shape)) return all;
  all.emplace_back(kSwapped, with_colours_swapped);
  all.emplace_back("in the other layout (NHWC against NCHW)", from_other_layout);
  return all;
}

constexpr std::array kFlags = {
    std::pair("--color", &DataOptions::color), std::pair("--normalize", &DataOptions::normalize),
    std::pair("--mean", &DataOptions::mean), std::pair("--std", &DataOptions::std),
    std::pair("--preprocess", &DataOptions::preprocess)};

std::vector<std::string> changed_flags(const DataOptions& before, const DataOptions& after) {
  std::vector<std::string> flags;
  for (const auto& [flag, member] : kFlags) {
    if (before.*member != after.*member && !(after.*member).empty())
      flags.insert(flags.end(), {flag, (after.*member).front()});
  }
  return flags;
}

/// Settings that were taken from evidence name their input, and the user has none to remove.
std::string replaced_flags(const DataOptions& before, const DataOptions& after) {
  std::vector<std::string> flags;
  for (const auto& [flag, member] : kFlags) {
    for (const std::string& value : before.*member) {
      if (before.*member != after.*member && value.find('=') == std::string::npos)
        flags.insert(flags.end(), {flag, value});
    }
  }
  return join(flags, " ");
}

class LabelCheck {
 public:
  LabelCheck(const Model& reference, const std::string& output, const OpenSamples& open,
             const Host& host)
      : tap_(reference, {output}, {}, host),
        open_(open),
        host_(host),
        input_(reference.graph.inputs.front()) {}

  std::optional<BetterInput> run(const DataOptions& options) {
    constexpr size_t kMostToChoose = 16;
    constexpr size_t kMostToConfirm = 128;
    constexpr int kMostMistakes = 2;
    const Preparation given{{}, options, open_(options)};
    const size_t count = given.samples->size();
    // Files are often sorted by class.
    const auto spread = [&](size_t first, size_t most) {
      const size_t half = (count + 1 - first) / 2;
      std::vector<size_t> indices(std::min(half, most));
      for (size_t i = 0; i < indices.size(); ++i)
        indices[i] = first + 2 * (i * half / indices.size());
      return indices;
    };
    const std::vector<size_t> to_choose = spread(0, kMostToChoose);
    const std::vector<size_t> to_confirm = spread(1, kMostToConfirm);

    Preparation best = given;
    LabelRanks first_ranks;
    LabelRanks best_ranks;
    for (int mistake = 0; mistake < kMostMistakes; ++mistake) {
      const std::optional<Preparation> next = most_promising(best, to_choose);
      if (!next) break;
      if (mistake == 0) best_ranks = first_ranks = ranks_on(*given.samples, to_confirm);
      LabelRanks ranks = ranks_on(*next->samples, to_confirm);
      if (!is_better(ranks, best_ranks)) break;
      best = *next;
      best_ranks = std::move(ranks);
    }
    if (best.changes.empty()) return std::nullopt;
    return BetterInput{input_,
                       join(best.changes, " and "),
                       changed_flags(options, best.options),
                       best.samples,
                       {first_ranks.accuracy(), best_ranks.accuracy()},
                       best_ranks.size(),
                       replaced_flags(options, best.options)};
  }

 private:
  static bool is_better(const LabelRanks& ranks, const LabelRanks& than) {
    constexpr double kDeviations = 2.5;
    constexpr double kLeastRise = 0.03;
    return ranks.beats(than, kDeviations) && ranks.accuracy() >= than.accuracy() + kLeastRise;
  }

  LabelRanks ranks_on(const Samples& samples, const std::vector<size_t>& indices) const {
    LabelRanks ranks;
    ranks.add(tap_, samples, indices, host_);
    return ranks;
  }

  std::vector<Preparation> variations_of(const Preparation& now) const {
    std::vector<Preparation> all;
    const auto add = [&](const std::string& change, const DataOptions& options,
                         std::shared_ptr<const Samples> samples) {
      all.push_back({now.changes, options, std::move(samples)});
      all.back().changes.push_back(change);
    };
    const Sample first = now.samples->load(0);
    for (const auto& [change, options] : other_options(now.options, first.is_bgr)) {
      try {
        if (options != now.options) add(change, options, open_(options));
      } catch (const InputError&) {
        continue;  // not for arrays, grey images or inputs of integers
      }
    }
    if (!all.empty()) return all;
    for (const auto& [change, transform] : other_arrays(first.inputs.at(input_).shape())) {
      add(change, now.options, std::make_shared<Transformed>(now.samples, input_, transform));
    }
    return all;
  }

  std::optional<Preparation> most_promising(const Preparation& now,
                                            const std::vector<size_t>& indices) const {
    const auto loss_of = [&](const Preparation& each) {
      return ranks_on(*each.samples, indices).loss();
    };
    double least = loss_of(now);
    std::optional<Preparation> best;
    for (Preparation& each : variations_of(now)) {
      const double loss = least > 0 ? loss_of(each) : least;
      if (loss >= least) continue;
      least = loss;
      best = std::move(each);
    }
    return best;
  }

  Tap tap_;
  const OpenSamples& open_;
  const Host& host_;
  std::string input_;
};

}  // namespace

std::string BetterInput::flags_to_use() const {
  return join(flags, " ") + (replaced.empty() ? "" : ", in place of " + replaced);
}

std::optional<BetterInput> find_better_input(const Model& reference, const std::string& output,
                                             const DataOptions& options, const OpenSamples& open,
                                             const Host& host) {
  const Graph& graph = reference.graph;
  if (graph.inputs.size() != 1 || !is_float(graph.element_type(graph.inputs[0])))
    return std::nullopt;
  return LabelCheck(reference, output, open, host).run(options);
}

}  // namespace quantscope::diagnose
