#pragma once

#include <optional>

#include "core/compare/task_choice.h"
#include "core/diagnose/examiner.h"
#include "core/remedies/amender.h"
#include "core/targets/target.h"

namespace quantscope {

/// A float model, a quantized one, and how the latter is run.
struct Subject {
  const Model& reference;
  const Model& quantized;
  TaskChoice task;
  const Target* target = nullptr;
  bool fusion = false;
};

/// How many of so many samples, at their front, prove remedies that are fitted to the others.
size_t samples_to_set_aside(size_t samples);

/// Makes amended versions of a quantized model, and scores them.
class Laboratory {
 public:
  /// Remedies are fitted to `samples`, which fit the reference. The subject's parts and the host
  /// must outlive it. Throws InputError if the model cannot be lifted.
  Laboratory(const Subject& subject, const CalibrationSet& samples, const Host& host);
  Laboratory(const Laboratory&) = delete;
  Laboratory& operator=(const Laboratory&) = delete;

  const Subject& subject() const { return subject_; }
  const Specimen& specimen() const { return specimen_; }
  Amender& amender() { return amender_; }
  /// The samples, with the specimen's inputs.
  CalibrationSet for_specimen(const CalibrationSet& samples) const;
  Examiner examiner(CalibrationSet samples, std::string stage) const;

  // As the subject is run. These throw InputError.
  Score score(const EncodedModel& model, const Examiner& examiner) const;
  Score score(const Amendments& amendments, const Examiner& examiner);
  Score score_as_given(const Examiner& examiner) const;

  /// Whether the target, if there is one, can run a model that was so treated.
  bool allows(Treatment treatment) const;

 private:
  Subject subject_;
  const Host& host_;
  Specimen specimen_;
  CalibrationSet samples_;
  Amender amender_;
};

}  // namespace quantscope
