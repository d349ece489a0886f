#pragma once

#include <memory>
#include <optional>

#include "core/calibrate/calibrate.h"
#include "core/encodings/encodings.h"
#include "core/jobs/quantizing/job_samples.h"
#include "core/jobs/quantizing/quantize_passes.h"
#include "core/jobs/speech/speech_pair.h"
#include "core/quantize/settings.h"

// From a request to its model, for `quantize` and `tune`. These throw InputError and PassFailed.

namespace quantscope::jobs {

/// What making a model reads and leaves behind. The request and the host must outlive it.
struct QuantizeState {
  QuantizeState(const config::QuantizeRequest& asked, const Host& host);
  QuantizeState(const QuantizeState&) = delete;
  QuantizeState& operator=(const QuantizeState&) = delete;

  const targets::Target* target_or_null() const { return target ? &*target : nullptr; }
  bool is_amending() const { return !request.amend.empty() || !request.remedies.empty(); }
  bool is_static() const { return settings.format == quantize::Format::static_integers; }
  bool has_data() const { return !request.data.data.empty() || request.random_inputs; }
  /// Whether anything is fitted to the samples.
  bool calibrates() const;

  const config::QuantizeRequest& request;
  Remarks remarks;
  std::unique_ptr<SpeechPair> speech;
  metrics::TaskChoice task;
  std::optional<targets::Target> target;
  quantize::QuantizeSettings settings;
  std::vector<PassResult> steps;
  PassesAround passes;

  // These three are opened from the request, unless the caller has set them.
  std::optional<Document> given;
  std::shared_ptr<const JobSamples> data;
  DataOptions data_options;  ///< with the normalization settled

  std::optional<Document> preprocessed;
  Model original;  ///< the given one, unless the passes change its inputs or outputs
  std::optional<DataSplit> split;
  std::string statistics;                                ///< a .qstats file, if it calibrated
  std::optional<std::vector<uint32_t>> saved_checksums;  ///< of the samples behind --statistics
  align::Gains gains;
};

EncodedModel make_model(QuantizeState& state, const Host& host);

/// Only calibrates, on one shard of the samples. Returns a .qshard file.
std::string calibrate_shard(QuantizeState& state, Shard shard, const Host& host);

}  // namespace quantscope::jobs
