#include "core/dumps/replay/dump_pair_tally.h"

#include <cmath>
#include <format>
#include <numeric>

#include "core/analysis/judging/divergence.h"
#include "core/base/error.h"
#include "core/dumps/match/code_fit.h"
#include "core/dumps/match/two_dumps/headerless.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

constexpr size_t kListedCodes = 8;

/// Wider integers are indexes and counts.
bool may_be_codes(ElementType type) { return is_integer(type) && bits_of(type) <= 16; }

Tensor read_restored(const DumpTensor& dumped, const DumpReading& reading) {
  Tensor tensor = dumped.read();
  const auto refuse = [&](const std::string& cause) {
    throw InputError(dumped.path, cause, "Dump it again");
  };
  if (dumped.type == ElementType::undefined && reading.type != ElementType::undefined) {
    const size_t bytes = tensor.size();
    tensor = reinterpreted(tensor, reading.type);
    if (tensor.bytes().size() != bytes) {
      refuse(std::format("its {} bytes are no whole number of {}", bytes, name_of(reading.type)));
    }
  }
  if (!is_numeric(tensor.type())) refuse("it holds no numbers");
  if (bits_of(tensor.type()) < 8) tensor = convert(tensor, ElementType::int8);
  if (!reading.layout) return tensor;
  const size_t needed = element_count(reading.layout->stored_shape);
  if (tensor.size() != needed) {
    refuse(std::format("it has {} elements rather than {}", tensor.size(), needed));
  }
  return reading.layout->restore(tensor);
}

/// A stretch of a tensor's elements: the whole of a large one would be too much as int64.
std::vector<int64_t> codes_from(const Tensor& tensor, size_t start) {
  constexpr size_t kStretch = size_t{1} << 14;
  const size_t count = std::min(kStretch, tensor.size() - start);
  const size_t width = bits_of(tensor.type()) / 8;
  Tensor stretch = Tensor::allocate(tensor.type(), {static_cast<int64_t>(count)});
  std::ranges::copy(tensor.bytes().subspan(start * width, count * width),
                    stretch.writable().begin());
  return to_vector<int64_t>(stretch);
}

/// 128 or −128 if one side stores as uint8 what the other stores as int8.
int64_t shift_between_signs(const StoredPair& stored) {
  const ElementType reference = stored.reference.type();
  const ElementType candidate = stored.candidate.type();
  if (reference == candidate || bits_of(reference) != 8 || bits_of(candidate) != 8) return 0;
  const auto mean = [](const Tensor& tensor) {
    const auto sum = [](auto codes) { return std::accumulate(codes.begin(), codes.end(), 0.0); };
    return (tensor.type() == ElementType::int8 ? sum(tensor.values<int8_t>())
                                               : sum(tensor.values<uint8_t>())) /
           static_cast<double>(tensor.size());
  };
  const int64_t shift = candidate == ElementType::uint8 ? 128 : -128;
  const double difference = mean(stored.candidate) - mean(stored.reference);
  return std::abs(difference - static_cast<double>(shift)) < std::abs(difference) ? shift : 0;
}

Encoding shifted(Encoding encoding, ElementType type, int64_t shift) {
  encoding.type = type;
  encoding.zero_points[0] += static_cast<float>(shift);
  return encoding;
}

}  // namespace

std::optional<StoredPair> DumpPairTally::read(const SharedSample& sample,
                                              std::vector<Unmatched>& lost) const {
  const auto side_of = [&](Side side, const SharedSample::Tensors& tensors,
                           const DumpReading& reading) -> std::optional<Tensor> {
    const auto found = tensors.find(reading.key);
    if (found == tensors.end()) {
      lost.push_back({side, reading.key, std::format("it is missing from {}", sample.name)});
      return std::nullopt;
    }
    try {
      return read_restored(*found->second, reading);
    } catch (const InputError& error) {
      lost.push_back({side, found->second->path, error.cause()});
      return std::nullopt;
    }
  };
  const auto reference = side_of(Side::reference, sample.reference, pair_.reference);
  const auto candidate = side_of(Side::candidate, sample.candidate, pair_.candidate);
  if (!reference || !candidate) return std::nullopt;
  if (reference->size() != candidate->size()) {
    lost.push_back({Side::candidate, sample.candidate.at(pair_.candidate.key)->path,
                    std::format("it has {} elements, and the reference's '{}' has {}",
                                candidate->size(), row_.tensor, reference->size())});
    return std::nullopt;
  }
  const Shape& shape = (reference->rank() > 1 ? reference : candidate)->shape();
  return StoredPair{reference->reshaped(shape), candidate->reshaped(shape)};
}

void DumpPairTally::settle(const DumpTensor& reference, const DumpTensor& candidate,
                           const StoredPair& first) {
  if (row_.candidate_tensor.empty()) row_.candidate_tensor = candidate.path;
  row_.isolated_missing = "two dumps hold no layer to run";
  row_.distribution.shape = first.reference.shape();
  DumpMatch& match = row_.dumped ? *row_.dumped : row_.dumped.emplace();
  const auto fill = [](std::string& text, std::string_view with) {
    if (text.empty()) text = with;
  };
  fill(match.reference_file, reference.path);
  fill(match.type, name_of(first.candidate.type()));
  if (pair_.candidate.layout) fill(match.layout, pair_.candidate.layout->name);
  if (pair_.reference.layout && !pair_.candidate.layout) {
    fill(match.layout, pair_.reference.layout->name + " in the reference");
  }
  fill(match.layout, candidate.layout);

  reference_encoding_ = pair_.reference.encoding ? pair_.reference.encoding : reference.encoding;
  candidate_encoding_ = pair_.candidate.encoding ? pair_.candidate.encoding : candidate.encoding;
  const auto fit = [&](std::optional<Encoding>& encoding, const Tensor& codes,
                       const Tensor& other) {
    if (encoding || !may_be_codes(codes.type()) || !is_float(other.type())) return;
    encoding = fit_encoding(excerpt(other), excerpt(codes), codes.type());
    match.basis += kFittedScale;
  };
  fit(reference_encoding_, first.reference, first.candidate);
  fit(candidate_encoding_, first.candidate, first.reference);
  if (!is_float(first.reference.type()) && !is_float(first.candidate.type())) settle_codes(first);

  Stored stored{.encoding = storage()};
  if (bits_of(first.candidate.type()) <= 16) stored.narrowed_to = first.candidate.type();
  if (stored.encoding) stored.narrowed_to = stored.encoding->type;
  const bool has_channels = pair_.channel_axis && *pair_.channel_axis < first.reference.rank();
  tally_.emplace(row_, has_channels ? pair_.channel_axis : std::nullopt, stored, rows_);
}

void DumpPairTally::settle_codes(const StoredPair& first) {
  if (reference_encoding_ && candidate_encoding_) {
    constexpr double kSameScale = 1e-5;
    if (std::abs(candidate_encoding_->scales[0] / reference_encoding_->scales[0] - 1) >
        kSameScale) {
      row_.dumped->basis += "; the scales differ, so values are compared rather than codes";
      return;
    }
    code_shift_ =
        std::llround(candidate_encoding_->zero_points[0] - reference_encoding_->zero_points[0]);
  } else {
    code_shift_ = shift_between_signs(first);
  }
  differences_.emplace();
  if (code_shift_ != 0) {
    row_.dumped->basis += std::format("; its codes are shifted by {}", code_shift_);
  }

  if (candidate_encoding_) {
    reference_encoding_ = shifted(*candidate_encoding_, first.reference.type(), -code_shift_);
  } else if (reference_encoding_ || may_be_codes(first.reference.type())) {
    in_codes_ = !reference_encoding_;
    if (in_codes_) reference_encoding_ = Encoding{first.reference.type(), {1}, {0}};
    candidate_encoding_ = shifted(*reference_encoding_, first.candidate.type(), code_shift_);
  }
}

StoredPair DumpPairTally::decoded(const StoredPair& stored) const {
  const auto decode = [](const Tensor& tensor, const std::optional<Encoding>& encoding) {
    return encoding && is_integer(tensor.type()) ? dequantize(tensor, *encoding) : tensor;
  };
  return {decode(stored.reference, reference_encoding_),
          decode(stored.candidate, candidate_encoding_)};
}

void DumpPairTally::compare_codes(size_t sample, const StoredPair& stored) {
  if (code_shift_ == 0 && stored.reference == stored.candidate) return;
  CodeDifferences& differences = *differences_;
  for (size_t index = 0; index < stored.reference.size();) {
    const std::vector<int64_t> r = codes_from(stored.reference, index);
    const std::vector<int64_t> c = codes_from(stored.candidate, index);
    for (size_t i = 0; i < r.size(); ++i, ++index) {
      // Unsigned, as the distance between two int64 may not be one.
      const uint64_t up = static_cast<uint64_t>(c[i]) - static_cast<uint64_t>(code_shift_) -
                          static_cast<uint64_t>(r[i]);
      if (up == 0) continue;
      ++differences.differing;
      differences.largest = std::max(differences.largest, std::min(up, 0 - up));
      if (differences.first.size() == kListedCodes) continue;
      differences.first.push_back(
          {sample, coordinates_of(index, stored.reference.shape()), r[i], c[i]});
    }
  }
}

bool DumpPairTally::add(size_t index, const SharedSample& sample, std::vector<Unmatched>& lost) {
  const std::optional<StoredPair> stored = read(sample, lost);
  if (!stored) return false;
  if (!tally_) {
    settle(*sample.reference.at(pair_.reference.key), *sample.candidate.at(pair_.candidate.key),
           *stored);
  }
  if (differences_) compare_codes(index, *stored);
  const StoredPair values = decoded(*stored);
  Tensor codes = stored->candidate;
  if (const std::optional<Encoding> encoding = storage()) {
    if (is_float(codes.type())) codes = to_code_units(codes, *encoding);
    codes = convert(codes, encoding->type);
  }
  tally_->add({index, sample.name}, {.reference = values.reference,
                                     .rescaled = values.reference,
                                     .tapped = codes,
                                     .candidate = values.candidate});
  return true;
}

LayerResult DumpPairTally::result() const {
  LayerResult row = tally_->result();
  row.code_differences = differences_;
  if (differences_) row.accumulated.mismatches = differences_->differing;
  return row;
}

}  // namespace quantscope::dumps
