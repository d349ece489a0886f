#include "core/kernels/exact_product.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>

namespace quantscope::kernels {
namespace {

struct Case {
  size_t rows;
  size_t terms;
  size_t columns;
  int largest;
};

/// Near their largest, so that a float could not hold the longer sums.
Matrix random_matrix(size_t rows, size_t columns, int largest) {
  std::mt19937 random(rows * columns);
  Matrix matrix{.largest = static_cast<double>(largest)};
  matrix.resize(rows, columns);
  for (float& value : matrix.values) value = static_cast<float>(largest - random() % 50);
  return matrix;
}

class ExactProduct : public testing::TestWithParam<Case> {};

TEST_P(ExactProduct, IsThatOfAPlainLoopOverIntegers) {
  const auto [rows, terms, columns, largest] = GetParam();
  const Matrix left = random_matrix(rows, terms, largest);
  const Matrix right = random_matrix(terms, columns, largest);
  std::vector<double> expected;
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns; ++j) {
      int64_t sum = 0;
      for (size_t k = 0; k < terms; ++k)
        sum += static_cast<int64_t>(left.row(i)[k]) * static_cast<int64_t>(right.row(k)[j]);
      expected.push_back(static_cast<double>(sum));
    }
  }
  std::vector<double> product(3, -1);
  multiply_exactly(left, right, product);
  EXPECT_EQ(product, expected);
}

INSTANTIATE_TEST_SUITE_P(Sizes, ExactProduct,
                         testing::Values(Case{1, 1, 1, 255}, Case{12, 40, 32, 255},
                                         Case{7, 1001, 37, 255}, Case{5, 300, 9, 32767},
                                         Case{2, 0, 3, 255}));

}  // namespace
}  // namespace quantscope::kernels
