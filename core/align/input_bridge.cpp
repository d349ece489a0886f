#include "core/align/input_bridge.h"

#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/run/model_inputs.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::align {
namespace {

/// `shape` with its open sizes taken from `other`, whose axis i is its axis `axes[i]`.
std::optional<Shape> unify(Shape shape, const Shape& other, const std::vector<int64_t>& axes) {
  if (shape.size() != other.size() || (!axes.empty() && axes.size() != shape.size())) return {};
  for (size_t i = 0; i < other.size(); ++i) {
    int64_t& size = shape[axes.empty() ? i : static_cast<size_t>(axes[i])];
    if (size == kDynamic) size = other[i];
    if (other[i] != kDynamic && other[i] != size) return std::nullopt;
  }
  return shape;
}

std::optional<Encoding> encoding_of(const Model& model, const InputSpec& input) {
  if (!is_integer(input.type)) return std::nullopt;
  const ByName<Encoding> table = find_encodings(GraphIndex(model.graph));
  const auto found = table.find(input.name);
  if (found == table.end() || !found->second.per_tensor()) return std::nullopt;
  return found->second;
}

}  // namespace

InputBridge::InputBridge(const Model& reference, const Model& candidate)
    : reference_specs_(inputs_of(reference)), candidate_specs_(inputs_of(candidate)) {
  const auto named = [](std::vector<InputSpec>& specs, const std::string& name) {
    return std::ranges::find(specs, name, &InputSpec::name);
  };
  auto next = candidate_specs_.begin();
  for (InputSpec& spec : reference_specs_) {
    auto match = named(candidate_specs_, spec.name);
    if (match == candidate_specs_.end()) {
      match = next = std::find_if(next, candidate_specs_.end(), [&](const InputSpec& other) {
        return other.alias.empty() && named(reference_specs_, other.name) == reference_specs_.end();
      });
    }
    if (match != candidate_specs_.end()) connect(spec, *match, reference, candidate);
  }
}

void InputBridge::connect(InputSpec& reference, InputSpec& candidate, const Model& reference_model,
                          const Model& candidate_model) {
  if (reference.name != candidate.name) {
    reference.alias = candidate.name;
    candidate.alias = reference.name;
  }
  Conversion conversion;
  if (reference.type != candidate.type) {
    conversion = {.type = candidate.type,
                  .from_codes = encoding_of(reference_model, reference),
                  .to_codes = encoding_of(candidate_model, candidate)};
  }
  if (reference.shape && candidate.shape) {
    std::optional<Shape> shape;
    for (const std::vector<int64_t>& axes : {Shape{}, Shape{0, 2, 3, 1}, Shape{0, 3, 1, 2}}) {
      shape = unify(*reference.shape, *candidate.shape, axes);
      conversion.axes = axes;
      if (shape) break;
    }
    if (!shape) {
      throw InputError(candidate_model.path,
                       std::format("its input '{}' is {}, but '{}' of {} is {}", candidate.name,
                                   describe(*candidate.shape), reference.name,
                                   file_name(reference_model.path), describe(*reference.shape)),
                       "Compare two versions of one model, exported for the same input size");
    }
    reference.shape = shape;
  } else if (candidate.shape) {
    reference.shape = candidate.shape;
    reference.size_names = candidate.size_names;
  }
  pairs_.push_back({reference.name, candidate.name});
  conversions_.push_back(std::move(conversion));
  paired_candidate_inputs_.insert(candidate.name);
}

std::vector<InputSpec> InputBridge::shared_specs() const {
  std::vector<InputSpec> specs = reference_specs_;
  for (const InputSpec& spec : candidate_specs_) {
    if (!paired_candidate_inputs_.contains(spec.name)) specs.push_back(spec);
  }
  return specs;
}

Tensor InputBridge::Conversion::apply(Tensor tensor) const {
  if (!axes.empty()) tensor = transpose(tensor, axes);
  if (from_codes) tensor = dequantize(tensor, *from_codes);
  if (to_codes) tensor = to_code_units(tensor, *to_codes);
  return type == ElementType::undefined ? tensor : convert(tensor, type);
}

TensorMap InputBridge::for_candidate(const TensorMap& shared) const {
  TensorMap inputs;
  for (size_t i = 0; i < pairs_.size(); ++i) {
    inputs.emplace(pairs_[i].candidate, conversions_[i].apply(shared.at(pairs_[i].reference)));
  }
  for (const InputSpec& spec : candidate_specs_) {
    if (!inputs.contains(spec.name)) inputs.emplace(spec.name, shared.at(spec.name));
  }
  return inputs;
}

std::vector<std::string> InputBridge::warnings() const {
  std::vector<std::string> guesses;
  for (const InputPair& pair : pairs_) {
    if (pair.reference == pair.candidate) continue;
    guesses.push_back(std::format("'{}' with '{}'", pair.reference, pair.candidate));
  }
  if (guesses.size() < 2) return {};
  return {"The models' inputs have different names, and were paired by their order: " +
          join(guesses) + "."};
}

std::vector<std::string> InputBridge::notes() const {
  std::vector<std::string> notes;
  for (size_t i = 0; i < pairs_.size(); ++i) {
    const Conversion& conversion = conversions_[i];
    const std::string subject = "The candidate's input '" + pairs_[i].candidate + "' gets the data";
    if (pairs_[i].reference != pairs_[i].candidate) {
      notes.push_back(std::format("{} of '{}'.", subject, pairs_[i].reference));
    }
    if (!conversion.axes.empty()) {
      notes.push_back(
          std::format("{} transposed to {}.", subject, conversion.axes[1] == 2 ? "NHWC" : "NCHW"));
    }
    if (conversion.type != ElementType::undefined) {
      notes.push_back(std::format("{} {} to {}.", subject,
                                  conversion.to_codes ? "quantized" : "converted",
                                  name_of(conversion.type)));
    }
  }
  return notes;
}

}  // namespace quantscope::align
