#include "core/encodings/weights.h"

#include <array>

#include "core/graph/constants.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline encodings {
namespace {

constexpr std::array<int64_t, 2> kSwapped = {1, 0};

/// The first `columns` of each row, as [columns, rows].
Tensor crop_and_transpose(const Tensor& flat, int64_t rows, int64_t columns) {
  const Tensor turned =
      transpose(flat.reshaped({rows, static_cast<int64_t>(flat.size()) / rows}), kSwapped);
  return Tensor({turned.raw().element_type, {columns, rows}, turned.raw().data});
}

Tensor unpack(const Tensor& bytes, ElementType type) {
  const auto count = static_cast<int64_t>(bytes.size() * 8 / bits_of(type));
  return convert(Tensor({static_cast<int>(type), {count}, bytes.raw().data}), ElementType::uint8);
}

/// MatMulNBits keeps its [K, N] weights as N rows of blocks of packed codes, each row padded.
std::optional<Weight> unpack_n_bits(const Node& node, const GraphIndex& index) {
  const auto k = node.get<int64_t>("K", 0);
  const auto n = node.get<int64_t>("N", 0);
  const auto bits = node.get<int64_t>("bits", 4);
  const auto block_size = node.get<int64_t>("block_size", 0);
  const std::optional<Tensor> packed = constant_value(index, node.input(1));
  const std::optional<Tensor> scales = constant_value(index, node.input(2));
  const std::optional<Tensor> zero_points = constant_value(index, node.input(3));
  const bool reordered = !node.input(4).empty();
  if (!packed || !scales || reordered || k <= 0 || n <= 0 || block_size <= 0) return std::nullopt;

  const ElementType type =
      bits == 8 ? ElementType::uint8 : (bits == 4 ? ElementType::uint4 : ElementType::uint2);
  const int64_t blocks = (k + block_size - 1) / block_size;
  const auto holds = [&](const Tensor& flat, int64_t columns) {
    const auto size = static_cast<int64_t>(flat.size());
    return size % n == 0 && size / n >= columns;
  };
  const Tensor codes = unpack(*packed, type);
  if (bits_of(type) != bits || !holds(codes, k) || !holds(*scales, blocks)) return std::nullopt;

  Encoding encoding{.type = type,
                    .scales = to_vector<float>(crop_and_transpose(*scales, n, blocks)),
                    .axis = 0,
                    .block_size = block_size};
  encoding.zero_points.assign(encoding.scales.size(), static_cast<float>(1 << (bits - 1)));
  if (zero_points) {
    const Tensor flat = is_float(zero_points->type()) ? *zero_points : unpack(*zero_points, type);
    if (!holds(flat, blocks)) return std::nullopt;
    encoding.zero_points = to_vector<float>(crop_and_transpose(flat, n, blocks));
  }
  return Weight{crop_and_transpose(codes, n, k), std::move(encoding), type};
}

}  // namespace

Tensor Weight::values() const {
  return encoding ? dequantize(stored, *encoding) : convert(stored, ElementType::float32);
}

Weights::Weights(const Runtime& runtime, const Model& model, const Lifted& lifted)
    : index_(model.graph), lifted_(lifted) {
  std::vector<std::string> wanted;
  for (const auto& [name, type] : lifted.graph.types) {
    const std::string& tap = lifted.stored.at(name).tap;
    if (is_float(type.element) && !constant_value(index_, tap)) wanted.push_back(tap);
  }
  const Runner runner(runtime, model, wanted, {.optimize = false});
  Runner::Pass pass(runner, computed_);
  for (const std::string& tap : wanted) computed_.emplace(tap, pass.get(tap));
}

std::optional<Weight> Weights::read(const std::string& name) const {
  for (const Node* reader : index_.readers(name)) {
    if (reader->op_type == "MatMulNBits" && reader->input(1) == name) {
      return unpack_n_bits(*reader, index_);
    }
  }
  const auto found = lifted_.stored.find(name);
  if (found == lifted_.stored.end()) return std::nullopt;
  const Stored& stored = found->second;
  const auto computed = computed_.find(stored.tap);
  const std::optional<Tensor> tensor =
      computed != computed_.end() ? computed->second : constant_value(index_, stored.tap);
  if (!tensor || !is_numeric(tensor->type())) return std::nullopt;
  if (stored.encoding && !stored.encoding->fits(tensor->shape())) return std::nullopt;
  return Weight{*tensor, stored.encoding, stored.narrowed_to};
}

}  // namespace quantscope::inline encodings
