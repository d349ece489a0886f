#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/dumps/replay/dump_comparison.h"
#include "core/jobs/compare_job.h"
#include "core/samples/images/normalization.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {

/// The model that dumps are compared with, and the request's data for it, if any.
class DumpReference {
 public:
  /// Throws InputError for a bad model or data, and for data flags that would have no effect.
  /// The data is what `device` ran on.
  DumpReference(const std::string& model_path, const dumps::Dump& device,
                const config::CompareRequest& request, const Host& host);

  const dumps::SteppedModel& model() const { return model_; }
  bool has_data() const { return samples_ != nullptr; }

  /// The inputs are the data's, else `fallback`, else the dump's own. Of several ways to read
  /// the data, the one from which the first layer follows is kept. Throws InputError.
  dumps::DumpAlignment align(const dumps::Dump& dump, const dumps::DumpMap& map,
                             const TensorMap* fallback = nullptr);
  /// The data, or else the inputs in `source`, for as many samples as `dump` has too.
  dumps::DumpData data_for(const dumps::Dump& dump, const dumps::Dump& source,
                           const dumps::DumpAlignment& of_source) const;
  /// Adds where the inputs came from.
  void explain(const dumps::DumpData& data, const dumps::Dump& dump, Analysis& analysis) const;
  /// Seeded random values.
  TensorMap made_up_inputs() const;

 private:
  void add_usual_normalizations();
  bool choose_by_input(const dumps::Dump& dump, const dumps::DumpAlignment& alignment);
  void confirm_normalization();
  TensorMap decoded(TensorMap inputs) const;
  dumps::DumpAlignment align_on(const Samples* samples, const dumps::Dump& dump,
                                const dumps::DumpMap& map, const TensorMap* fallback) const;

  const Host& host_;
  DataOptions options_;
  Remarks remarks_;  ///< on the normalization
  dumps::SteppedModel model_;
  std::vector<InputSpec> inputs_;
  std::unique_ptr<Samples> samples_;
  std::vector<std::unique_ptr<Samples>> other_ways_;  ///< to read `samples_`, until one is chosen
  /// If the normalization is unknown, the one that each way of reading tries.
  std::map<const Samples*, const ImageNormalization*> tried_;
  std::unique_ptr<Samples> device_samples_;
  std::vector<size_t> indexes_;  ///< in the data, of the device's samples
};

/// Throws InputError for the first data flag that is set. `cause` says why none has any effect.
void refuse_data_flags(const DataOptions& options, std::string_view cause,
                       std::string_view next_step);

}  // namespace quantscope::jobs
