#pragma once

#include <optional>

#include "core/config/pass_config.h"
#include "core/passes/verify.h"
#include "core/targets/target.h"

namespace quantscope::jobs {

/// The passes that `quantize` runs before and after its own work. What they have to say goes to
/// `steps` and `remarks`. Its members throw InputError, and PassFailed.
class PassesAround {
 public:
  /// The arguments must outlive it.
  PassesAround(const config::QuantizeRequest& request, const Host& host,
               std::vector<PassResult>& steps, Remarks& remarks);

  const config::QuantizerPasses& passes() const { return passes_; }

  /// After the request's own. `model` is the one that they are for.
  void add_those_of(const targets::Target& target, const Model& model);
  /// Nothing if there are no such passes.
  std::optional<Document> preprocess(Document original);
  struct Postprocessed {
    Model result;
    Model comparable;  ///< the last on the way there that takes and gives what the original does
  };
  /// Nothing if that changes nothing.
  std::optional<Postprocessed> postprocess(const Model& quantized);
  /// Whether the runtime has the operators that postprocessing has left.
  bool result_runs() const { return result_runs_; }

 private:
  bool verify_and_report(const passes::History& history, const DataOptions& data);

  const config::QuantizeRequest& request_;
  const Host& host_;
  std::vector<PassResult>& steps_;
  Remarks& remarks_;
  config::QuantizerPasses passes_;
  bool result_runs_ = true;
};

}  // namespace quantscope::jobs
