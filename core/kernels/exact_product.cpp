// Eigen chooses its instructions as it is compiled, so a portable build leaves AVX2 unused. The
// products of 8-bit layers, which are nearly all, thus have a loop of their own.

#include "core/kernels/exact_product.h"

#include <Eigen/Core>

#include <algorithm>
#include <array>

// An array cannot hold the vectors of SVE, so NEON serves there too.
#define HWY_DISABLED_TARGETS HWY_ALL_SVE
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/exact_product.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quantscope::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A block of sums that stays in the registers of AVX2.
constexpr size_t kRows = 6;
constexpr size_t kColumns = 16;
using BlockRow = std::array<float, kColumns>;
using Block = std::array<BlockRow, kRows>;

/// Each of `rows` has a factor for each row of `panel`.
Block block_product(const std::array<const float*, kRows>& rows, std::span<const BlockRow> panel) {
  const hn::CappedTag<float, kColumns / 2> d;
  const size_t lanes = hn::Lanes(d);
  Block block;
  for (size_t at = 0; at < kColumns; at += 2 * lanes) {
    std::array<std::array<hn::Vec<decltype(d)>, 2>, kRows> sums;
    for (auto& pair : sums) pair = {hn::Zero(d), hn::Zero(d)};
    for (size_t k = 0; k < panel.size(); ++k) {
      const auto first = hn::LoadU(d, &panel[k][at]);
      const auto second = hn::LoadU(d, &panel[k][at + lanes]);
      for (size_t row = 0; row < kRows; ++row) {
        const auto factor = hn::Set(d, rows[row][k]);
        sums[row][0] = hn::MulAdd(factor, first, sums[row][0]);
        sums[row][1] = hn::MulAdd(factor, second, sums[row][1]);
      }
    }
    for (size_t row = 0; row < kRows; ++row) {
      hn::StoreU(sums[row][0], d, &block[row][at]);
      hn::StoreU(sums[row][1], d, &block[row][at + lanes]);
    }
  }
  return block;
}

}  // namespace

/// Adds the product of `terms` columns of `left` and those rows of `right`, from `first` on. The
/// first terms replace what `product` held.
void add_terms(const Matrix& left, const Matrix& right, size_t first, size_t terms,
               double* HWY_RESTRICT product) {
  std::vector<BlockRow> panel(terms);
  for (size_t column = 0; column < right.columns; column += kColumns) {
    const size_t width = std::min(kColumns, right.columns - column);
    for (size_t k = 0; k < terms; ++k) {
      const float* values = &right.row(first + k)[column];
      // Apart, so that the common case has a fixed length.
      if (width == kColumns) {
        std::copy_n(values, kColumns, panel[k].begin());
      } else {
        std::copy_n(values, width, panel[k].begin());
      }
    }
    for (size_t top = 0; top < left.rows; top += kRows) {
      const size_t height = std::min(kRows, left.rows - top);
      std::array<const float*, kRows> rows{};
      for (size_t i = 0; i < kRows; ++i) rows[i] = &left.row(top + std::min(i, height - 1))[first];
      const Block block = block_product(rows, panel);
      for (size_t i = 0; i < height; ++i) {
        double* sums = product + (top + i) * right.columns + column;
        for (size_t j = 0; j < width; ++j) sums[j] = (first == 0 ? 0 : sums[j]) + block[i][j];
      }
    }
  }
}

}  // namespace quantscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quantscope::kernels {
namespace {

template <typename T>
using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Up to here, a float holds every whole number.
constexpr double kExactInFloat = 0x1p24;
/// With fewer terms at a time, floats are no faster than doubles.
constexpr size_t kFewestTerms = 32;

Eigen::Map<const Rows<float>> view_of(const Matrix& matrix) {
  return {matrix.values.data(), static_cast<Eigen::Index>(matrix.rows),
          static_cast<Eigen::Index>(matrix.columns)};
}

}  // namespace

HWY_EXPORT(add_terms);

void multiply_exactly(const Matrix& left, const Matrix& right, std::vector<double>& product) {
  product.resize(left.rows * right.columns);
  // So many products add up in a float, in any order, and no partial sum is rounded.
  const auto terms =
      static_cast<size_t>(kExactInFloat / std::max(left.largest * right.largest, 1.0));
  if (terms < kFewestTerms || left.columns == 0) {
    const auto a = view_of(left);
    const auto b = view_of(right);
    Eigen::Map<Rows<double>>(product.data(), a.rows(), b.cols()).noalias() =
        a.cast<double>() * b.cast<double>();
    return;
  }
  for (size_t first = 0; first < left.columns; first += terms) {
    HWY_DYNAMIC_DISPATCH(add_terms)(left, right, first, std::min(terms, left.columns - first),
                                    product.data());
  }
}

}  // namespace quantscope::kernels
#endif
