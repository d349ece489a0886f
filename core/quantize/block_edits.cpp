#include "core/quantize/block_edits.h"

#include <algorithm>

#include "core/encodings/grid.h"

namespace quantscope::quantize {
namespace {

/// ONNX Runtime's packed operators take no smaller block.
constexpr int64_t kSmallestBlock = 16;

Encoding encoded_anew(const Tensor& values, const Encoding& given, Grid grid, bool has_eight_bits,
                      bool halves_blocks) {
  std::optional<Packing> packing = given.packing;
  int64_t block_size = packing && packing->group_size > 0 ? packing->group_size : given.block_size;
  if (halves_blocks && block_size >= 2 * kSmallestBlock) block_size /= 2;
  if (packing) packing = {.accuracy_level = packing->accuracy_level, .in_bytes = packing->in_bytes};
  // NF4 and FP4 become MatMulNBits, as MatMulBnb4 has no other widths.
  if (!given.levels.empty()) grid = {given.type, true};
  if (has_eight_bits && (bits_of(grid.type) < 8 || grid.spare != SpareCodes()))
    grid = {integer_type(is_signed_integer(grid.type) && !packing, 8), grid.symmetric};
  Encoding encoding = block_encoding_for(values, resolve_axis(given.axis, values.rank()).value(),
                                         block_size, grid, packing.has_value());
  encoding.packing = std::move(packing);
  return encoding;
}

}  // namespace

bool encode_blocks(const QuantPlan& plan, size_t layer, const EditablePair& models,
                   const Graph& exact, EncodedModel& draft) {
  using enum EditKind;
  const PairedLayer& own = models.layers[layer];
  const bool is_asked =
      plan.has(weights, layer) || plan.has(eight_bits, layer) || plan.has(small_blocks, layer);
  // An LSTM's "blocks" are the scales of its gates in each direction.
  if (!is_asked || own.op_type == "LSTM") return false;
  bool has_encoded = false;
  for (const std::string& name : own.constants) {
    const Encoding* given = models.encoding(name);
    if (!given || given->block_size == 0 || !is_integer(given->type) ||
        (plan.has(per_channel, layer) && !given->packing && !models.layout))
      continue;
    const Tensor& values = draft.model.graph.constants[name] = exact.constants.at(name);
    draft.encodings.tensors[name] =
        encoded_anew(values, *given, weight_grid(models, *given), plan.has(eight_bits, layer),
                     plan.has(small_blocks, layer));
    has_encoded = true;
  }
  return has_encoded;
}

void keep_inputs_in_float(const PairedLayer& layer, Encodings& encodings) {
  for (const std::string& name : layer.constants) {
    const auto entry = encodings.tensors.find(name);
    if (entry != encodings.tensors.end() && entry->second.rounds_input_to_int8())
      entry->second.packing.value().accuracy_level = 1;
  }
}

}  // namespace quantscope::quantize
