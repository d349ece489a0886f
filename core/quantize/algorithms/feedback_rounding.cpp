// With X the exact patches, Y the noisy ones and H = Y·Yᵀ, the real weights that minimize
// |W·X − V·Y|² are V = W + W·(X − Y)·Yᵀ·H⁻¹, and rounding them to Q adds (V − Q)·H·(V − Q)ᵀ.
//
// With H = L·Lᵀ that is |(V − Q)·L|², whose k-th term involves only the weights from k on. So they
// are rounded from the last to the first, each after being moved to make up for the later ones'
// errors. This is Babai's nearest plane, which GPTQ and LDLQ also arrive at.

#include "core/quantize/algorithms/feedback_rounding.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <numeric>

#include "core/samples/sample_order.h"
#include "core/stats/median.h"

namespace quantscope::quantize {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Columns = Eigen::Ref<const Matrix>;  ///< patches
using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic>;

/// Work is cut into slices of one size whatever the number of threads, so that its sums are too.
constexpr Index kSlice = 128;
/// With so many weights for each patch, H and its separable form count the same.
constexpr float kScarcityOfEqualTrust = 0.25F;

void for_each_slice(Index size, const Workers& workers,
                    const std::function<void(Index, Index)>& work) {
  std::vector<std::function<void()>> tasks;
  for (Index first = 0; first < size; first += kSlice) {
    tasks.emplace_back([=, &work] { work(first, std::min(kSlice, size - first)); });
  }
  run_together(workers, workers.count(), tasks);
}

/// Products over all patches, which are nearly all of the work. Eigen's matrices are column-major,
/// so the runtime sees each one transposed. The operands must be contiguous in memory.
class PatchProducts {
 public:
  explicit PatchProducts(const MatrixProducts& runtime) : runtime_(runtime) {}

  /// a · b
  Matrix plain(const Columns& a, const Columns& b) const {
    if (is_small(a, b.cols())) return a * b;
    return matrix_of(runtime_.product(view_of(b), view_of(a)));
  }
  /// a · bᵀ
  Matrix crossed(const Columns& a, const Columns& b) const {
    if (is_small(a, b.rows())) return a * b.transpose();
    return matrix_of(runtime_.transposed_product(view_of(b), view_of(a)));
  }

 private:
  /// For a small product, such as a depthwise layer's, calling the runtime costs more than it
  /// saves.
  static bool is_small(const Columns& a, Index width) { return a.size() * width < (1 << 22); }
  static MatrixProducts::View view_of(const Columns& a) { return {a.data(), a.cols(), a.rows()}; }
  static Matrix matrix_of(const Tensor& tensor) {
    return Eigen::Map<const Matrix>(tensor.values<float>().data(), tensor.shape()[1],
                                    tensor.shape()[0]);
  }

  const MatrixProducts& runtime_;
};

/// Moves H by this share towards C ⊗ T, where C holds the correlations between channels and T those
/// between a kernel's taps. That form has far fewer numbers to estimate from the same patches.
void draw_towards_separable(Matrix& gram, const Permutation& order, Index taps, float share) {
  const Eigen::ArrayXi channel = order.indices().array() / static_cast<int>(taps);
  const Eigen::ArrayXi tap = order.indices().array() - channel * static_cast<int>(taps);
  Matrix of_channels = Matrix::Zero(gram.rows() / taps, gram.rows() / taps);
  Matrix of_taps = Matrix::Zero(taps, taps);
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = 0; i < gram.rows(); ++i) {
      if (tap[i] == tap[j]) of_channels(channel[i], channel[j]) += gram(i, j);
      if (channel[i] == channel[j]) of_taps(tap[i], tap[j]) += gram(i, j);
    }
  }
  of_taps *= share / gram.trace();
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = 0; i < gram.rows(); ++i) {
      gram(i, j) =
          (1 - share) * gram(i, j) + of_channels(channel[i], channel[j]) * of_taps(tap[i], tap[j]);
    }
  }
}

/// The lower triangle of L, for the patches in the columns, whose rows are in this order. Few
/// patches show chance correlations, so H is drawn towards simpler forms in proportion to their
/// scarcity. Empty if they do not vary.
Matrix factor_of(const Columns& patches, const Permutation& order, Index taps,
                 const PatchProducts& products, const Workers& workers) {
  const Index size = patches.rows();
  Matrix gram(size, size);
  for_each_slice(size, workers, [&](Index first, Index count) {
    gram.middleCols(first, count) =
        products.crossed(patches, Matrix(patches.middleRows(first, count)));
  });
  const float scarcity = static_cast<float>(size) / static_cast<float>(patches.cols());
  const float mean = gram.diagonal().mean();
  if (taps > 1 && taps < size && std::isnormal(mean))
    draw_towards_separable(gram, order, taps, scarcity / (scarcity + kScarcityOfEqualTrust));
  gram.diagonal() *= 1.002F + 0.2F * scarcity;
  gram.diagonal().array() += mean * (0.001F + 0.02F * scarcity);
  if (!std::isnormal(mean) || Eigen::LLT<Eigen::Ref<Matrix>>(gram).info() != Eigen::Success) {
    return Matrix();
  }
  return gram;
}

/// What to add to the weights, given what their results miss. Much of that is chance, so it is
/// shrunk to the share on which the two halves of the samples agree.
Matrix compensation(const Matrix& missed, const Columns& patches, const Matrix& factor,
                    const PatchProducts& products) {
  const Index count = patches.cols();
  const auto lower = factor.triangularView<Eigen::Lower>();
  const auto whitened = [&](Index first, Index size) {
    Matrix part = products.crossed(patches.middleCols(first, size), missed.middleCols(first, size));
    lower.solveInPlace(part);
    return part;
  };
  const Matrix early = whitened(0, count / 2);
  const Matrix late = whitened(count / 2, count - count / 2);
  Matrix both = early + late;
  const float trust = 4 * early.cwiseProduct(late).sum() / both.squaredNorm();
  lower.transpose().solveInPlace(both);
  return (trust > 0 ? trust : 0) * both.transpose();
}

struct Attempt {
  Matrix rounded;
  Vector losses;
  Vector scales;
};

float nearest_on(const RowGrid& grid, float scale_factor, float value) {
  const float scale = grid.scale * scale_factor;
  const float shift = grid.lowest - std::floor(grid.lowest);  // of a float zero point
  return (std::nearbyint(std::clamp(value / scale, grid.lowest, grid.highest) - shift) + shift) *
         scale;
}

/// `targets` has a row, or an element, for each grid.
Attempt round_rows(const Matrix& targets, const Matrix& factor, std::span<const RowGrid> grids,
                   float scale_factor) {
  const Index size = targets.cols();
  Attempt attempt{targets, Vector::Zero(targets.rows()), Vector(targets.rows())};
  const Index per_row = std::ssize(grids) / targets.rows();
  for (Index row = 0; row < targets.rows(); ++row)
    attempt.scales[row] = grids[row * per_row].scale * scale_factor;
  Matrix errors(targets.rows(), size);
  for (Index end = size; end > 0; end -= kSlice) {
    const Index first = std::max<Index>(end - kSlice, 0);
    Matrix owed = errors.rightCols(size - end) * factor.block(end, first, size - end, end - first);
    for (Index k = end; k-- > first;) {
      for (Index row = 0; row < targets.rows(); ++row) {
        const RowGrid& grid = grids[row * per_row + std::min(k, per_row - 1)];
        const float moved = targets(row, k) + owed(row, k - first) / factor(k, k);
        const float near = nearest_on(grid, scale_factor, moved);
        attempt.rounded(row, k) = near;
        errors(row, k) = targets(row, k) - near;
        attempt.losses[row] += (moved - near) * factor(k, k) * (moved - near) * factor(k, k);
      }
      owed.leftCols(k - first).noalias() += errors.col(k) * factor.row(k).segment(first, k - first);
    }
  }
  return attempt;
}

/// A weight was rounded before the errors of the earlier ones were known. So each is visited again,
/// and moved to the code with the least error while all others stay.
void revisit(const Matrix& targets, const Matrix& gram, std::span<const RowGrid> grids,
             Attempt& attempt) {
  constexpr int kRevisits = 2;
  Matrix& rounded = attempt.rounded;
  const Index per_row = std::ssize(grids) / targets.rows();
  Matrix slopes = gram * (targets - rounded).transpose();
  for (Index row = 0; row < targets.rows(); ++row) {
    const float scale_factor = attempt.scales[row] / grids[row * per_row].scale;
    for (int pass = 0; pass < kRevisits; ++pass) {
      for (Index k = targets.cols(); k-- > 0;) {
        const float near = nearest_on(grids[row * per_row + std::min(k, per_row - 1)], scale_factor,
                                      rounded(row, k) + slopes(k, row) / gram(k, k));
        if (near == rounded(row, k)) continue;
        slopes.col(row) -= (near - rounded(row, k)) * gram.col(k);
        rounded(row, k) = near;
      }
    }
  }
}

/// Row by row.
Attempt best_attempt(const Matrix& targets, const Matrix& factor, std::span<const RowGrid> grids,
                     std::span<const float> scale_factors) {
  Attempt best = round_rows(targets, factor, grids, scale_factors.front());
  for (const float scale_factor : scale_factors.subspan(1)) {
    const Attempt other = round_rows(targets, factor, grids, scale_factor);
    for (Index row = 0; row < targets.rows(); ++row) {
      if (other.losses[row] >= best.losses[row]) continue;
      best.rounded.row(row) = other.rounded.row(row);
      best.losses[row] = other.losses[row];
      best.scales[row] = other.scales[row];
    }
  }
  return best;
}

/// Least squares answers noise by shrinking the results, and a Relu that fires only on their peaks
/// then falls silent. So each row is stretched until its results spread as the wanted ones do.
void match_spread(const Matrix& wanted, const Matrix& results, Attempt& attempt) {
  const Vector stretches = wanted.rowwise().norm().cwiseQuotient(results.rowwise().norm());
  for (Index row = 0; row < wanted.rows(); ++row) {
    const float stretch =
        std::isnormal(stretches[row]) ? std::clamp(stretches[row], 0.8F, 1.25F) : 1;
    attempt.rounded.row(row) *= stretch;
    attempt.scales[row] *= stretch;
  }
}

/// A factor for each patch, so that a few huge tokens do not decide the whole fit.
Vector token_weights(const Columns& patches) {
  constexpr float kMostTimesTheMedian = 3;
  const Vector norms = patches.colwise().norm();
  const float limit = kMostTimesTheMedian * median_of(std::vector(norms.begin(), norms.end()));
  if (!std::isnormal(limit)) return Vector::Ones(norms.size());
  return limit / norms.array().max(limit);
}

/// For the rows from `first` on, in the order of `targets`. The later weights make up for part of
/// an error, and the square of L's diagonal is the cost of what remains.
std::vector<RowGrid> grids_for(const RoundingProblem& problem, Index first, const Matrix& targets,
                               const Matrix& factor, const Permutation& order) {
  if (!problem.block_grids)
    return {problem.grids.begin() + first, problem.grids.begin() + first + targets.rows()};
  const auto size = static_cast<size_t>(targets.cols());
  const Vector importance = order * factor.diagonal().cwiseAbs2();
  std::vector<RowGrid> grids;
  for (Index row = 0; row < targets.rows(); ++row) {
    const Vector weights = order * targets.row(row).transpose();
    const std::vector<RowGrid> own =
        problem.block_grids(first + row, {weights.data(), size}, {importance.data(), size});
    for (const int place : order.indices()) grids.push_back(own[place]);
  }
  return grids;
}

/// The inputs that vary most come last and so are rounded first, while most others can still help.
Permutation by_energy(const Columns& patches) {
  const Vector energies = patches.rowwise().squaredNorm();
  Permutation order(patches.rows());
  order.setIdentity();
  std::stable_sort(order.indices().begin(), order.indices().end(),
                   [&](int a, int b) { return energies[a] < energies[b]; });
  return order;
}

}  // namespace

RoundedRows round_with_feedback(RoundingProblem problem, const MatrixProducts& runtime,
                                const Workers& workers) {
  const PatchProducts products(runtime);
  using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto rows = static_cast<Index>(problem.rows);
  const Index size = std::ssize(problem.weights) / rows;
  const Index count = std::ssize(problem.exact_patches) / size;
  Eigen::Map<Matrix> exact(problem.exact_patches.data(), size, count);
  Eigen::Map<Matrix> noisy(problem.noisy_patches.data(), size, count);
  Eigen::Map<RowMajor> stored(problem.weights.data(), rows, size);

  // A bias takes care of the means.
  const float centring = problem.has_bias ? 1 : 0;
  const auto means = static_cast<Index>(problem.sample_means);
  const Vector exact_mean = centring * exact.rightCols(means).rowwise().mean();
  const Vector noisy_mean = centring * noisy.rightCols(means).rowwise().mean();
  const Vector exact_level = stored * exact_mean;
  exact.colwise() -= exact_mean;
  noisy.colwise() -= noisy_mean;
  // An error that is the same all over a sample survives every pooling, so the samples' means count
  // as much as all single patches together. Among tokens, that costs the single ones too much.
  const float emphasis =
      problem.are_tokens ? 1
                         : std::sqrt(static_cast<float>(count - means) / static_cast<float>(means));
  exact.rightCols(means) *= emphasis;
  noisy.rightCols(means) *= emphasis;
  Eigen::Map<Matrix> owed(problem.owed_results.data(), rows,
                          std::ssize(problem.owed_results) / rows);
  const Vector owed_mean = centring * owed.rowwise().sum() / static_cast<float>(count - means);
  owed.colwise() -= owed_mean;
  if (problem.are_tokens) {
    const Vector factors = token_weights(noisy);
    exact *= factors.asDiagonal();
    noisy *= factors.asDiagonal();
    owed *= factors.head(owed.cols()).asDiagonal();
    // A huge token has a huge error in the residual stream, also where its patch is ordinary.
    if (owed.size() > 0) owed *= token_weights(owed).asDiagonal();
  }
  const auto order = by_energy(noisy);
  for (Index patch = 0; patch < count; ++patch) {
    exact.col(patch) = order.transpose() * Vector(exact.col(patch) - noisy.col(patch));
    noisy.col(patch) = order.transpose() * Vector(noisy.col(patch));
  }
  const Eigen::Map<Matrix>& lost = exact;
  const Matrix weights = stored * order;
  Matrix factor =
      factor_of(noisy, order, static_cast<Index>(problem.kernel_size), products, workers);
  const bool has_correlations = factor.size() > 0;
  // That leaves every weight at its nearest code.
  if (!has_correlations) factor = Matrix::Identity(size, size);

  Matrix gram;
  if (problem.revisits) {
    const Matrix lower = factor.triangularView<Eigen::Lower>();
    gram = lower.triangularView<Eigen::Lower>() * lower.transpose();
  }
  RoundedRows result{.scales = std::vector<float>(rows)};
  for_each_slice(rows, workers, [&](Index first, Index height) {
    const auto drawn = noisy.leftCols(count - means);
    const Matrix own = weights.middleRows(first, height);
    Matrix missed = products.plain(own, lost.leftCols(drawn.cols()));
    if (owed.size() > 0) missed += owed.middleRows(first, height);
    Matrix targets = own;
    if (has_correlations) targets += compensation(missed, drawn, factor, products);
    const std::vector<RowGrid> grids = grids_for(problem, first, targets, factor, order);
    Attempt best = best_attempt(targets, factor, grids, problem.scale_factors);
    if (problem.revisits) revisit(targets, gram, grids, best);
    if (problem.may_rescale)
      match_spread(missed + products.plain(own, drawn), products.plain(best.rounded, drawn), best);
    stored.middleRows(first, height) = best.rounded * order.transpose();
    std::ranges::copy(best.scales, result.scales.begin() + first);
  });
  const Vector shifts = exact_level + owed_mean - stored * noisy_mean;
  result.bias_shifts.assign(shifts.begin(), shifts.end());
  result.weights = std::move(problem.weights);
  return result;
}

}  // namespace quantscope::quantize
