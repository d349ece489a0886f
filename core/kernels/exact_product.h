#pragma once

#include <span>
#include <vector>

namespace quantscope::kernels {

/// A matrix of whole numbers, a row after the other.
struct Matrix {
  size_t rows = 0;
  size_t columns = 0;
  std::vector<float> values;
  double largest = 0;  ///< no value is further from 0

  std::span<float> row(size_t index) { return std::span(values).subspan(index * columns, columns); }
  std::span<const float> row(size_t index) const {
    return std::span(values).subspan(index * columns, columns);
  }
  void resize(size_t new_rows, size_t new_columns) {
    rows = new_rows;
    columns = new_columns;
    values.resize(rows * columns);
  }
};

/// left · right without any rounding, a row after the other.
void multiply_exactly(const Matrix& left, const Matrix& right, std::vector<double>& product);

}  // namespace quantscope::kernels
