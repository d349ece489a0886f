#include "core/diagnose/laboratory.h"

#include "core/compare/inputs.h"
#include "core/encodings/lift_whole.h"
#include "core/encodings/write.h"
#include "core/kernels/chip.h"
#include "core/quantize/import_costs.h"
#include "core/targets/import.h"

namespace quantscope {

size_t samples_to_set_aside(size_t samples) {
  return std::max(std::min<size_t>(samples / 2, 16), std::min<size_t>(samples / 3, 32));
}

Laboratory::Laboratory(const Subject& subject, const CalibrationSet& samples, const Host& host)
    : subject_(subject),
      host_(host),
      specimen_(make_specimen(subject.reference, subject.quantized, samples.load(0), host)),
      samples_(for_specimen(samples)),
      amender_(specimen_, &samples_, subject.target, host) {}

CalibrationSet Laboratory::for_specimen(const CalibrationSet& samples) const {
  return samples.converted([bridge = InputBridge(subject_.reference, specimen_.exact)](
                               const TensorMap& inputs) { return bridge.for_candidate(inputs); });
}

Examiner Laboratory::examiner(CalibrationSet samples, std::string stage) const {
  return {subject_.reference, specimen_,        std::move(samples),
          subject_.task,      std::move(stage), host_};
}

Score Laboratory::score(const EncodedModel& model, const Examiner& examiner) const {
  if (!subject_.target) {
    return examiner.score(write_encodings(model.model, model.encodings),
                          {.fusion = subject_.fusion});
  }
  const EncodedModel held = import_model(prepare_for_import(model), *subject_.target).model;
  const Chip chip(subject_.target->arithmetic);
  return examiner.score(write_encodings(held.model, held.encodings), {.simulator = &chip});
}

Score Laboratory::score(const Amendments& amendments, const Examiner& examiner) {
  return score(amender_.amended(amendments), examiner);
}

Score Laboratory::score_as_given(const Examiner& examiner) const {
  return subject_.target ? score(lift_whole(subject_.quantized), examiner)
                         : examiner.score(subject_.quantized, {.fusion = subject_.fusion});
}

bool Laboratory::allows(Treatment treatment) const {
  const Target* target = subject_.target;
  switch (treatment) {
    case Treatment::settling: return target != nullptr;
    case Treatment::wide: return !target || has_wide_codes(*target);
    case Treatment::per_channel:
      return !target || target->weights.granularity != Granularity::tensor;
    case Treatment::to_float: return !target || !target->rejects_others;
    default: return true;
  }
}

}  // namespace quantscope
