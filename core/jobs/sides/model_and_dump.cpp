#include "core/dumps/formats/runs.h"
#include "core/dumps/replay/dump_rerun.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/sides/dump_reference.h"
#include "core/jobs/sides/dump_side.h"
#include "core/jobs/sides/sides.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

class ModelAndDump final : public Sides {
 public:
  ModelAndDump(const config::CompareRequest& request, const Host& host)
      : host_(host), dump_(open_dump_side(request.candidate, request, host)) {
    dumps::require_device_run(dump_);
    const dumps::DumpMap map = map_in(request, host);
    map_warnings_ = map.warnings;
    host_.progress.report("Reading the model", 0, 0);
    reference_ = std::make_unique<DumpReference>(request.reference, dump_, request, host);
    alignment_ = reference_->align(dump_, map);
    require_a_layer(reference_->model(), dump_, alignment_);
    data_ = reference_->data_for(dump_, dump_, alignment_);
  }

  Analysis measure(const metrics::TaskChoice& task) override {
    const dumps::SteppedModel& model = reference_->model();
    Analysis analysis =
        dumps::measure({model, dump_, alignment_, data_, task}, host_.workers, host_.progress);
    analysis.provenance.reference = summarize_reference(model.model());
    analysis.provenance.candidate = dumps::summarize_dump(dump_);
    prepend(analysis.provenance.notes, dump_.notes);
    prepend(analysis.warnings, map_warnings_);
    reference_->explain(data_, dump_, analysis);
    return analysis;
  }

  std::optional<metrics::RecomputedLayer> rerun(const std::string& tensor, size_t sample) override {
    return dumps::rerun({reference_->model(), dump_, alignment_, data_}, tensor, sample);
  }

  std::optional<compare::LayerCase> cut_out(const std::string& tensor, size_t sample) override {
    return dumps::cut_out({reference_->model(), dump_, alignment_, data_}, tensor, sample);
  }

 private:
  const Host& host_;
  dumps::Dump dump_;
  std::unique_ptr<DumpReference> reference_;
  dumps::DumpAlignment alignment_;
  dumps::DumpData data_;
  std::vector<std::string> map_warnings_;
};

}  // namespace

std::unique_ptr<Sides> open_model_and_dump(const config::CompareRequest& request,
                                           const Host& host) {
  return std::make_unique<ModelAndDump>(request, host);
}

}  // namespace quantscope::jobs
