#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/gaps.h"
#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/samples/data_options.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {

/// The models that a job feeds. `quantized` may be null, or the reference itself.
struct FedModels {
  const Model& reference;
  const Model* quantized = nullptr;
};

/// Data flags that state the framing and normalization of every image input, as far as known.
struct SettledData {
  DataOptions options;
  std::string statement;   ///< on what was taken from evidence, and from which
  std::optional<Gap> gap;  ///< if there was none for an input, or the float model contradicts it
  std::vector<std::string> notes;  ///< on the framing that was taken from evidence
  std::vector<std::string> warnings;

  /// For a job that only measures.
  DataOptions noted_in(Remarks& remarks) &&;
  /// For one that writes a model, which a wrong guess would ruin. Throws InputError at a gap.
  DataOptions required_by(Remarks& remarks) &&;
};

/// `inputs` are their names, in quotes.
Gap gap_of_unknown_normalization(const std::string& inputs);

/// Where no flag says how an input's images are normalized, takes it from the first that shows it:
/// the graph, what the model's makers declared, the labels, and the quantized model's encoding.
/// Without --preprocess, the framing is the declared one, whatever settles the normalization.
SettledData settle_normalization(const FedModels& models, DataOptions options, const Host& host);

/// Likewise, but without running a model: it neither tries the labels nor checks the encoding.
SettledData settle_normalization(const FedModels& models, DataOptions options, const Files& files);

}  // namespace quantscope::jobs
