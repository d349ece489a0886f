#include "core/jobs/sides/sides.h"

#include "core/base/error.h"
#include "core/diagnose/device_findings.h"
#include "core/diagnose/ladder.h"
#include "core/dumps/open_dump.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/speech/speech_folder.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

void refuse_idle_flags(const config::CompareRequest& request, bool reference_is_dump,
                       bool candidate_is_dump, const Host& host) {
  const auto refuse_if = [](bool is_idle, std::string_view flag, std::string_view cause) {
    if (is_idle) throw InputError(flag, cause, "Leave it out");
  };
  refuse_if(!request.model.empty() && !reference_is_dump, "--model",
            "it names the model behind two dumps, but the reference is a model");
  refuse_if(!request.map.empty() && !candidate_is_dump, "--map",
            "it pairs the files of a dump, but both sides are models");
  refuse_if(!request.side_files.empty() && !candidate_is_dump, "--side-file",
            "it belongs to a dump, but both sides are models");
  refuse_if(!request.state.empty() && candidate_is_dump, "--state",
            "a dump's samples come with the state that the device had");
  refuse_if(request.impact && candidate_is_dump, "--impact",
            "it turns a model's quantizers on and off, but the candidate is a dump");
  refuse_if(request.inner_tensors && candidate_is_dump, "--inner-tensors",
            "a dump's tensors are all compared");
  refuse_if(request.impact && !request.diagnose, "--impact",
            "it is part of what --no-diagnosis leaves out");
  refuse_if(host.runtime.provider() && candidate_is_dump, "--provider",
            "the candidate is a dump, so there is nothing to run on it");
  if (candidate_is_dump && !request.target.empty() && request.target != targets::kStandardTarget) {
    throw InputError(
        "--target", "it runs the candidate, which is a dump",
        "Write the target's tensors with 'quantscope dump --target', and compare the two dumps");
  }
}

}  // namespace

std::string Sides::measure_shard(const metrics::TaskChoice& /*task*/, Shard /*shard*/) {
  throw InputError("--shard", "it splits the samples of two models, but the candidate is a dump",
                   "Leave it out");
}

void Sides::diagnose(const metrics::TaskChoice& /*task*/, Analysis& analysis) {
  // The last rung is the worst output's figure, which a missing output leaves unknown.
  if (std::ranges::count(analysis.outputs, "", &OutputResult::candidate_name) == 0)
    analysis.ladder = diagnose::ladder_of_dump(analysis);
  analysis.ladder_samples = analysis.ladder.empty() ? 0 : analysis.samples;
  analysis.findings = diagnose::dump_findings(
      analysis, [&](const std::string& tensor) { return rerun(tensor, 0); });
}

std::unique_ptr<Sides> open_sides(const config::CompareRequest& request, const Host& host) {
  const bool is_speech = is_speech_folder(host.files, request.reference) ||
                         is_speech_folder(host.files, request.candidate);
  const bool reference_is_dump = !is_speech && dumps::is_dump(host.files, request.reference);
  const bool candidate_is_dump = !is_speech && dumps::is_dump(host.files, request.candidate);
  if (is_speech && !(request.state.empty() && request.target.empty())) {
    throw InputError(request.state.empty() ? "--target" : "--state",
                     "it is for single models, and the sides are folders",
                     "Leave it out, or compare the encoders' files");
  }
  if (reference_is_dump && !candidate_is_dump) {
    // Whatever is wrong with the candidate's path comes first.
    load_model(host.files, request.candidate);
    throw InputError(request.reference, "it is a dump, and the candidate a model",
                     "Give the model first");
  }
  refuse_idle_flags(request, reference_is_dump, candidate_is_dump, host);
  if (reference_is_dump) return open_two_dumps(request, host);
  return candidate_is_dump ? open_model_and_dump(request, host) : open_two_models(request, host);
}

}  // namespace quantscope::jobs
