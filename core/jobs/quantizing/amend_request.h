// What `quantize --amend`, `quantize --remedy` and `tune` share. These throw InputError.

#pragma once

#include <optional>

#include "core/config/quantize_request.h"
#include "core/jobs/speech/speech_pair.h"
#include "core/search/context.h"

namespace quantscope::jobs {

/// Refuses remedies that do not exist or that lack their data or target, and warns of the flags
/// that have no say in a model which is quantized already.
void check_amending(const config::QuantizeRequest& request, Remarks& remarks);

/// Null unless the request amends a speech model's folder.
std::unique_ptr<SpeechPair> open_speech(const config::QuantizeRequest& request, const Host& host,
                                        Remarks& remarks);

/// The model of `amend`.
Model load_quantized(const config::QuantizeRequest& request, const SpeechPair* speech,
                     const Files& files);

/// Those of `--remedy`, and of `--keep-float` with `--amend`.
class RemedyWords {
 public:
  explicit RemedyWords(const config::QuantizeRequest& request);

  /// For one part of the model. With the last, it refuses a word that names no layer of any part,
  /// and warns of each that changes nothing.
  quantize::QuantPlan plan_for(search::SearchContext& search, bool is_last_part, Remarks& remarks);

 private:
  std::string target_;
  std::vector<std::string> words_;
  ByName<bool> taken_;  ///< whether each word that a part has taken changed anything
};

/// Lets `amend` edit each part of a model in turn, and returns the last result. It gets the part's
/// search, in which the earlier parts are already amended, and the whole model.
EncodedModel amend_parts(
    const search::Deployment& whole, const SampleSet& samples, const Host& host,
    const std::function<EncodedModel(search::SearchContext&, const Model& given, size_t part,
                                     size_t parts)>& amend);

/// The model to write in place of `given`, from what a plan has built. It loads in ONNX Runtime if
/// the given one does, unless there is a target. Tells what its caller has to know.
EncodedModel finish_amended(const search::SearchContext& search, const Model& given,
                            const quantize::QuantPlan& plan, EncodedModel amended,
                            Remarks& remarks);

}  // namespace quantscope::jobs
