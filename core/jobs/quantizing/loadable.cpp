#include "core/jobs/quantizing/loadable.h"

#include "core/base/error.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/onnx/opset.h"
#include "core/run/failures.h"
#include "core/targets/scales.h"

namespace quantscope::jobs {
namespace {

/// The optimizer adds quantizers with this opset's attribute `output_dtype`, and then changes their
/// zero points to uint8 without it.
constexpr int64_t kFirstAffectedOpset = 21;

bool loads(const Model& model, const Runtime& runtime) {
  try {
    runtime.create_session(session_request(model));
    return true;
  } catch (const RuntimeError&) {
    return false;
  }
}

}  // namespace

void keep_loadable(EncodedModel& model, const targets::Target* target, const Runtime& runtime,
                   Remarks& remarks) {
  if (opset_to_write(model.model, model.encodings) < kFirstAffectedOpset) return;
  Encodings changed = model.encodings;
  for (auto& [name, encoding] : changed.tensors) {
    const bool is_inner_activation =
        !model.model.graph.constant(name) && !changed.coded_ends.contains(name);
    if (is_inner_activation && encoding.type == ElementType::int8)
      encoding = targets::retyped(encoding, ElementType::uint8);
  }
  if (changed.tensors == model.encodings.tensors) return;
  if (loads(write_encodings(model.model, model.encodings), runtime) ||
      !loads(write_encodings(model.model, changed), runtime))
    return;
  if (target && !target->is_processor()) {
    remarks.warnings.push_back("The activations are int8, for " + target->name +
                               ". ONNX Runtime loads this model only with its optimizations off, "
                               "or with the session option session.qdqisint8allowed set to 1.");
    return;
  }
  model.encodings = std::move(changed);
  remarks.warnings.emplace_back(
      "The 8-bit activations are written as uint8, with the same values: as int8, ONNX Runtime "
      "would not load this model with its default options.");
}

void refuse_unloadable(const Model& amended, const Model& given, const Runtime& runtime) {
  try {
    runtime.create_session(session_request(amended));
  } catch (const RuntimeError& error) {
    if (!loads(given, runtime)) return;
    throw InputError(given.path,
                     "with these remedies, ONNX Runtime would not load it: " + gist_of(error),
                     "Use other remedies, such as float in place of 16-bit");
  }
}

}  // namespace quantscope::jobs
