#include "core/jobs/browser/recompute_job.h"

#include <format>

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace quantscope::jobs {
namespace {

/// About as many cells as a heat map has pixels.
constexpr size_t kSide = 512;

Excerpts cut(const metrics::RecomputedLayer& layer, const Tensor& reference,
             const Tensor& candidate, const PlaneRequest& request) {
  const PlaneLayout layout(reference.shape(), layer.channel_axis);
  if (!is_numeric(reference.type()) || reference.shape() != candidate.shape() ||
      reference.size() == 0 || request.channel >= layout.channels()) {
    return {};
  }
  Plane plane =
      layout.cut(convert(reference, ElementType::float32).values<float>(),
                 convert(candidate, ElementType::float32).values<float>(), request.channel, kSide);
  plane.sample = request.sample;
  plane.sample_name = layer.sample_name;
  return {.planes = {std::move(plane)}};
}

}  // namespace

Recomputer::Recomputer(config::CompareRequest request, const Host& host)
    : request_(std::move(request)), sides_(open_sides(request_, host)) {}

Analysis Recomputer::planes(const PlaneRequest& request) {
  if (!last_ || last_request_.tensor != request.tensor || last_request_.sample != request.sample) {
    last_.reset();
    last_ = sides_->rerun(request.tensor, request.sample);
    last_request_ = request;
  }
  if (!last_) {
    throw InputError(request.tensor, std::format("sample {} has no such layer", request.sample),
                     "Choose another sample");
  }
  const metrics::LayerTensors& tensors = last_->tensors;
  LayerResult layer{
      .tensor = request.tensor,
      .accumulated_excerpts = cut(*last_, tensors.reference, tensors.candidate, request)};
  if (tensors.isolated) {
    layer.isolated_excerpts =
        cut(*last_, tensors.replayed.value_or(tensors.reference), *tensors.isolated, request);
  }
  return {.verdict = {Status::unmeasured}, .layers = {std::move(layer)}};
}

}  // namespace quantscope::jobs
