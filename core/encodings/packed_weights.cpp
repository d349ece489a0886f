// MatMulNBits keeps its [K, N] weights as N rows of blocks. Its codes and its zero points are
// packed into bytes, low bits first, and each row is padded to whole blocks or bytes.
// GatherBlockQuantized packs the last axis likewise if its table is uint8. MatMulBnb4 keeps all of
// [N, K] as one run of blocks, high bits first, and its codes index a table of levels.

#include "core/encodings/packed_weights.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/graph/constants.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline encodings {
namespace {

using enum ElementType;

constexpr std::array<int64_t, 2> kSwapped = {1, 0};

/// By MatMulBnb4's `quant_type`: FP4, and NF4.
constexpr std::array<std::array<float, 16>, 2> kBnbLevels = {{
    {0, 1 / 192.0F, 2 / 3.0F, 1, 1 / 3.0F, 0.5F, 1 / 6.0F, 0.25F, -0.0F, -1 / 192.0F, -2 / 3.0F, -1,
     -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F},
    {-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
     0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1},
}};

int64_t rounded_up(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

ElementType unsigned_type(int64_t bits) {
  return bits == 8 ? uint8 : bits == 4 ? uint4 : bits == 2 ? uint2 : undefined;
}

/// The codes in some bytes, as uint8.
Tensor from_bytes(const Tensor& bytes, ElementType type) {
  const auto count = static_cast<int64_t>(bytes.bytes().size() * 8 / bits_of(type));
  return convert(Tensor({static_cast<int>(type), {count}, bytes.raw().data}), uint8);
}

/// Crops each row of a flat tensor, or pads it with zeros.
Tensor with_row_length(const Tensor& flat, int64_t rows, int64_t length) {
  Tensor result = Tensor::zeros(flat.type(), {rows, length});
  const size_t before = flat.bytes().size() / rows;
  const size_t after = result.bytes().size() / rows;
  for (int64_t row = 0; row < rows; ++row) {
    std::copy_n(&flat.bytes()[row * before], std::min(before, after),
                &result.writable()[row * after]);
  }
  return result;
}

/// Of bytes in rows. Nothing if a row has fewer than `length`.
std::optional<Tensor> rows_in(const Tensor& stored, ElementType type, int64_t rows,
                              int64_t length) {
  const Tensor flat = is_float(stored.type()) ? stored : from_bytes(stored, type);
  const auto size = static_cast<int64_t>(flat.size());
  if (rows <= 0 || length <= 0 || size % rows != 0 || size / rows < length) return std::nullopt;
  return with_row_length(flat, rows, length);
}

/// The last axis of some codes, padded to a multiple of `unit` and packed, as uint8.
Tensor to_bytes(const Tensor& codes, ElementType type, int64_t unit) {
  Shape shape = codes.shape();
  const auto rows = static_cast<int64_t>(codes.size()) / shape.back();
  const int64_t length = rounded_up(shape.back(), std::max<int64_t>(unit, 8 / bits_of(type)));
  const Tensor packed = convert(with_row_length(convert(codes, uint8), rows, length), type);
  shape.back() = length * bits_of(type) / 8;
  return Tensor({static_cast<int>(uint8), std::move(shape), packed.raw().data});
}

/// Row i of the result is row `order[i]` of a matrix.
std::vector<float> rows_at(std::span<const float> matrix, size_t width,
                           std::span<const int32_t> order) {
  std::vector<float> rows;
  for (const int32_t row : order)
    std::ranges::copy(matrix.subspan(row * width, width), std::back_inserter(rows));
  return rows;
}

std::optional<CodedWeight> unpack_n_bits(const Node& node, const Tensor& packed,
                                         const Tensor& scales, const GraphIndex& index) {
  const auto k = node.get<int64_t>("K", 0);
  const auto n = node.get<int64_t>("N", 0);
  const auto block_size = node.get<int64_t>("block_size", 0);
  const ElementType type = unsigned_type(node.get<int64_t>("bits", 4));
  if (type == undefined || block_size <= 0) return std::nullopt;
  const int64_t blocks = rounded_up(k, block_size) / block_size;
  const std::optional<Tensor> codes = rows_in(packed, type, n, k);
  const std::optional<Tensor> steps = rows_in(scales, type, n, blocks);
  if (!codes || !steps) return std::nullopt;

  Encoding encoding{.type = type,
                    .scales = to_vector<float>(transpose(*steps, kSwapped)),
                    .axis = 0,
                    .block_size = block_size,
                    .packing = Packing{node.get<int64_t>("accuracy_level", 0)}};
  encoding.zero_points.assign(encoding.scales.size(),
                              static_cast<float>(middle_of(encoding.codes())));
  if (!node.input(3).empty()) {
    const std::optional<Tensor> stored = constant_value(index, node.input(3));
    const auto zero_points = stored ? rows_in(*stored, type, n, blocks) : std::nullopt;
    if (!zero_points) return std::nullopt;
    encoding.zero_points = to_vector<float>(transpose(*zero_points, kSwapped));
  }
  if (!node.input(4).empty()) {
    const std::optional<Tensor> stored = constant_value(index, node.input(4));
    std::vector<int32_t> groups = stored ? to_vector<int32_t>(*stored) : std::vector<int32_t>();
    const auto is_a_block = [&](int32_t group) { return group >= 0 && group < blocks; };
    if (std::ssize(groups) < k || !std::ranges::all_of(groups, is_a_block)) return std::nullopt;
    groups.resize(k);
    for (std::vector<float>* numbers : {&encoding.scales, &encoding.zero_points})
      *numbers = rows_at(*numbers, n, groups);
    encoding.packing = {encoding.packing->accuracy_level, std::move(groups),
                        std::exchange(encoding.block_size, 1)};
  }
  return CodedWeight{transpose(*codes, kSwapped), std::move(encoding)};
}

PackedWeight pack_n_bits(const Tensor& codes, Encoding encoding) {
  const int64_t k = codes.shape()[0];
  const int64_t n = codes.shape()[1];
  const Packing& packing = encoding.packing.value();
  const int64_t block_size = packing.groups.empty() ? encoding.block_size : packing.group_size;
  const int64_t blocks = rounded_up(k, block_size) / block_size;
  PackedWeight packed{{.op_type = "MatMulNBits",
                       .attributes = {{"K", k},
                                      {"N", n},
                                      {"bits", int64_t{bits_of(encoding.type)}},
                                      {"block_size", block_size}}},
                      std::vector<std::optional<Tensor>>(5)};
  if (packing.accuracy_level != 0)
    packed.node.attributes["accuracy_level"] = packing.accuracy_level;
  if (!packing.groups.empty()) {
    std::vector<int32_t> first_rows(blocks);
    for (auto row = static_cast<int32_t>(k); row-- > 0;) first_rows[packing.groups[row]] = row;
    for (std::vector<float>* numbers : {&encoding.scales, &encoding.zero_points})
      *numbers = rows_at(*numbers, n, first_rows);
    packed.operands[4] = Tensor::of({k}, packing.groups);
  }
  const auto by_column = [&](const std::vector<float>& numbers) {
    return transpose(Tensor::of({blocks, n}, numbers), kSwapped);
  };
  packed.operands[1] = to_bytes(transpose(codes, kSwapped), encoding.type, block_size)
                           .reshaped({n, blocks, block_size * bits_of(encoding.type) / 8});
  packed.operands[2] = by_column(encoding.scales);
  if (!is_centred(encoding)) {
    const Tensor zero_points = by_column(encoding.zero_points);
    const bool are_codes = convert(convert(zero_points, encoding.type), float32) == zero_points;
    packed.operands[3] = are_codes ? to_bytes(zero_points, encoding.type, 1) : zero_points;
  }
  return packed;
}

/// Ascending, and with one zero.
std::vector<float> sorted_levels(std::span<const float> table) {
  std::vector<float> levels(table.begin(), table.end());
  std::ranges::sort(levels);
  levels.erase(std::ranges::unique(levels).begin(), levels.end());
  return levels;
}

/// Gives each code the place of its level in another table, and swaps the codes of each byte.
Tensor recoded(const Tensor& codes, std::span<const float> from, std::span<const float> to) {
  std::vector<uint8_t> places;
  for (const float level : from)
    places.push_back(static_cast<uint8_t>(std::ranges::find(to, level) - to.begin()));
  std::vector<uint8_t> all = to_vector<uint8_t>(codes);
  for (size_t i = 0; i + 1 < all.size(); i += 2)
    all[i] = places[std::exchange(all[i + 1], places[all[i]])];
  return Tensor::of(codes.shape(), all);
}

std::optional<CodedWeight> unpack_bnb(const Node& node, const Tensor& packed,
                                      const Tensor& scales) {
  const auto k = node.get<int64_t>("K", 0);
  const auto n = node.get<int64_t>("N", 0);
  const auto block_size = node.get<int64_t>("block_size", 0);
  const auto table = static_cast<size_t>(node.get<int64_t>("quant_type", 1));
  if (table >= kBnbLevels.size() || block_size <= 0 || k <= 0 || n <= 0 ||
      node.get<int64_t>("transB", 1) == 0)
    return std::nullopt;
  const int64_t blocks = rounded_up(k * n, block_size) / block_size;
  Encoding encoding{.type = uint4,
                    .axis = 0,
                    .block_size = std::gcd(k, block_size),
                    .levels = sorted_levels(kBnbLevels[table]),
                    .packing = Packing{.group_size = block_size}};
  encoding.spare.above = static_cast<int>(kBnbLevels[table].size() - encoding.levels.size());
  const auto codes = rows_in(recoded(from_bytes(packed, uint4), kBnbLevels[table], encoding.levels),
                             uint8, 1, k * n);
  if (!codes || std::cmp_less(scales.size(), blocks)) return std::nullopt;

  // A block may run on into the next column, so it counts as several smaller ones.
  const std::vector<float> steps = to_vector<float>(scales);
  for (int64_t row = 0; row < k; row += encoding.block_size) {
    for (int64_t column = 0; column < n; ++column)
      encoding.scales.push_back(steps[(column * k + row) / block_size]);
  }
  encoding.zero_points.resize(encoding.scales.size());
  return CodedWeight{transpose(codes->reshaped({n, k}), kSwapped), std::move(encoding)};
}

PackedWeight pack_bnb(const Tensor& codes, const Encoding& encoding) {
  const int64_t k = codes.shape()[0];
  const int64_t n = codes.shape()[1];
  const int64_t block_size = encoding.packing.value().group_size;
  const int64_t table = encoding.levels == sorted_levels(kBnbLevels[0]) ? 0 : 1;
  std::vector<float> scales;
  for (int64_t at = 0; at < k * n; at += block_size)
    scales.push_back(encoding.scales[at % k / encoding.block_size * n + at / k]);
  const Tensor flat =
      with_row_length(transpose(convert(codes, uint8), kSwapped), 1, rounded_up(k * n, 2));
  const Tensor bytes = to_bytes(recoded(flat, encoding.levels, kBnbLevels[table]), uint4, 1);
  return {{.op_type = "MatMulBnb4",
           .attributes = {{"K", k}, {"N", n}, {"block_size", block_size}, {"quant_type", table}}},
          {std::nullopt, bytes.reshaped({bytes.shape().back()}),
           Tensor::of({std::ssize(scales)}, scales)}};
}

std::optional<CodedWeight> unpack_table(const Node& node, Tensor codes, const Tensor& scales,
                                        const GraphIndex& index) {
  const bool in_bytes = codes.type() == uint8;
  Encoding encoding{.type = in_bytes ? unsigned_type(node.get<int64_t>("bits", 4)) : codes.type(),
                    .scales = to_vector<float>(scales),
                    .axis = node.get<int64_t>("quantize_axis", 1),
                    .block_size = node.get<int64_t>("block_size", 128),
                    .packing = Packing{.in_bytes = in_bytes}};
  if (!is_integer(encoding.type) || codes.rank() == 0 || scales.rank() == 0 || scales.size() == 0)
    return std::nullopt;
  if (in_bytes) {
    Shape shape = codes.shape();
    shape.back() *= 8 / bits_of(encoding.type);
    codes = from_bytes(codes, encoding.type).reshaped(std::move(shape));
  }
  encoding.zero_points.assign(scales.size(),
                              in_bytes ? static_cast<float>(middle_of(encoding.codes())) : 0);
  if (!node.input(3).empty()) {
    std::optional<Tensor> stored = constant_value(index, node.input(3));
    const int64_t blocks = scales.shape().back();
    if (stored && in_bytes)
      stored = rows_in(*stored, encoding.type, std::ssize(encoding.scales) / blocks, blocks);
    if (!stored) return std::nullopt;
    encoding.zero_points = to_vector<float>(*stored);
  }
  return CodedWeight{std::move(codes), std::move(encoding)};
}

PackedWeight pack_table(const Node& gather, const Tensor& codes, const Encoding& encoding) {
  const bool in_bytes = encoding.packing.value().in_bytes || encoding.type == uint8;
  const Shape counts = encoding.scale_shape(codes.shape());
  const auto stored = [&](const Tensor& numbers) {
    return in_bytes ? to_bytes(numbers, encoding.type, 1) : convert(numbers, encoding.type);
  };
  PackedWeight packed{
      {.op_type = "GatherBlockQuantized",
       .attributes = {{"gather_axis", gather.get<int64_t>("axis", 0)},
                      {"quantize_axis", encoding.axis},
                      {"block_size", encoding.block_size}}},
      {stored(codes), std::nullopt, Tensor::of(counts, encoding.scales), std::nullopt}};
  if (in_bytes) packed.node.attributes["bits"] = int64_t{bits_of(encoding.type)};
  const bool is_default = is_centred(encoding) && (in_bytes || is_signed_integer(encoding.type));
  if (!is_default) packed.operands[3] = stored(Tensor::of(counts, encoding.zero_points));
  return packed;
}

}  // namespace

const std::string& packed_weight_of(const Node& node) {
  if (node.op_type == "GatherBlockQuantized") return node.input(0);
  return node.input(node.op_type == "MatMulNBits" || node.op_type == "MatMulBnb4" ? 1 : SIZE_MAX);
}

std::optional<CodedWeight> unpack_weight(const Node& node, const GraphIndex& index) {
  const std::optional<Tensor> packed = constant_value(index, packed_weight_of(node));
  const std::optional<Tensor> scales = constant_value(index, node.input(2));
  if (!packed || !scales || !is_integer(packed->type()) || !is_float(scales->type()))
    return std::nullopt;
  std::optional<CodedWeight> weight =
      node.op_type == "MatMulNBits"  ? unpack_n_bits(node, *packed, *scales, index)
      : node.op_type == "MatMulBnb4" ? unpack_bnb(node, *packed, *scales)
                                     : unpack_table(node, *packed, *scales, index);
  if (!weight || !weight->encoding.fits(weight->codes.shape())) return std::nullopt;
  return weight;
}

PackedWeight pack_weight(const Node& reader, const CodedWeight& weight) {
  const auto& [codes, encoding] = weight;
  PackedWeight packed = reader.is("Gather")       ? pack_table(reader, codes, encoding)
                        : encoding.levels.empty() ? pack_n_bits(codes, encoding)
                                                  : pack_bnb(codes, encoding);
  packed.node.name = reader.name;
  packed.node.domain = "com.microsoft";
  return packed;
}

}  // namespace quantscope::inline encodings
