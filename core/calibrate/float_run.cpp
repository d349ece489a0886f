#include "core/calibrate/float_run.h"

#include <algorithm>

#include "core/graph/onnx/infer_types.h"
#include "core/graph/transformer/masks.h"
#include "core/run/segments.h"
#include "core/samples/sample_order.h"

namespace quantscope::calibrate {

FloatRun::FloatRun(Model model, const std::vector<std::string>& tensors, const SampleSet& samples,
                   const Host& host)
    : samples_(samples),
      host_(host),
      model_([&] {
        infer_types(model, samples.load(0).inputs);
        return std::move(model);
      }()),
      tap_(model_, tensors,
           {.segment_bytes = kHandySegment, .on_provider = host.runtime.provider().has_value()},
           host),
      padding_(tap_.runner(), tensors) {
  for (const std::string& name : tensors) steps_.emplace(name, steps_.size());
}

void FloatRun::visit(size_t first, size_t count, std::string_view stage, const Visit& visit) const {
  SampleOrder order;
  order.run(host_.workers, tap_.threads(), count, [&](size_t turn) {
    const Sample sample = samples_.load((first + turn) % samples_.size());
    const Padding::Filter real_part = padding_.in(sample.inputs);
    tap_.run(sample, [&](const std::string& name, const Tensor& whole) {
      if (whole.type() != ElementType::float32) return;
      Tensor tensor = real_part(name, whole);
      // Masked scores stay in, as it is by them that a mask is found and kept out of 8 bits.
      if (tensor.size() < whole.size() && std::ranges::min(whole.values<float>()) <= kMildestMask)
        tensor = whole;
      if (tensor.size() == 0) return;
      order.enter(turn, steps_.at(name));
      visit(turn, name, tensor);
      order.leave(turn);
    });
    order.enter(turn, SampleOrder::kLastStep);
    host_.progress.report(stage, turn + 1, count);
  });
}

}  // namespace quantscope::calibrate
