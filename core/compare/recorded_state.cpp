#include "core/compare/recorded_state.h"

#include "core/run/tap.h"

namespace quantscope::compare {
namespace {

/// Memory must not grow with the length of the stream, so only some steps of a long one are kept.
constexpr size_t kMostSteps = 512;

class RecordedState final : public Samples {
 public:
  RecordedState(const Model& reference, const Samples& samples, std::span<const StateLink> links,
                const Host& host)
      : samples_(samples), stride_((samples.size() + kMostSteps - 1) / kMostSteps) {
    NameSet outputs;
    for (const StateLink& link : links) outputs.insert(link.output);
    const Tap tap(reference, {outputs.begin(), outputs.end()}, {}, host);
    TensorMap state;
    for (size_t index = 0; index < samples.size(); ++index) {
      if (index % stride_ == 0) states_.push_back(state);
      tap.run(with(state, index), [&](const std::string& name, const Tensor& tensor) {
        for (const StateLink& link : links) {
          if (link.output == name) state[link.input] = tensor;
        }
      });
    }
  }

  size_t size() const override { return states_.size(); }
  Sample load(size_t index) const override { return with(states_[index], index * stride_); }
  std::vector<std::string> notes() const override { return samples_.notes(); }
  std::vector<std::string> warnings() const override { return samples_.warnings(); }

 private:
  Sample with(const TensorMap& state, size_t index) const {
    Sample sample = samples_.load(index);
    for (const auto& [name, tensor] : state) sample.inputs[name] = tensor;
    return sample;
  }

  const Samples& samples_;
  size_t stride_;
  std::vector<TensorMap> states_;
};

}  // namespace

std::unique_ptr<Samples> with_recorded_state(const Model& reference, const Samples& samples,
                                             std::span<const StateLink> links, const Host& host) {
  return std::make_unique<RecordedState>(reference, samples, links, host);
}

}  // namespace quantscope::compare
