#include "quantize/weights/rounding.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cmath>
#include <numeric>

namespace firn::quantize {
namespace {

// Eigen is column-major, so each patch, and each output's weights, is a column here.
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;

/// Weights are fitted this many at a time, which bounds the cubic cost.
constexpr int64_t kBlockDepth = 320;
constexpr float kLeastDamping = 0.003F;

/// The Cholesky factor of `covariance` with `damping` times its mean variance added to the diagonal.
Eigen::LLT<Matrix> damped_factor(Matrix covariance, float damping) {
  covariance.diagonal().array() += damping * covariance.diagonal().mean();
  return Eigen::LLT<Matrix>(covariance);
}

/// Minimizes |L' (target - result)| greedily from the last weight to the first: Babai's nearest plane.
Matrix round_in_turn(const Matrix& factor, const Matrix& original, Matrix target, const RoundingProblem& problem) {
  const int64_t depth = target.rows();
  Vector errors(depth);
  for (int64_t o = 0; o < target.cols(); ++o) {
    const float scale = problem.scales[o];
    for (int64_t k = depth; k-- > 0;) {
      const int64_t done = depth - 1 - k;
      const float wanted = target(k, o) + factor.col(k).tail(done).dot(errors.tail(done)) / factor(k, k);
      const float rounded = original(k, o) == 0 ? 0 : scale * problem.steps.clamp(std::round(wanted / scale));
      errors(k) = target(k, o) - rounded;
      target(k, o) = rounded;
    }
  }
  return target;
}

/// Rounds `weights`, given their centred `patches` and what the outputs still lack.
Matrix fit_block(const Matrix& weights, const Matrix& patches, const Matrix& residual, const RoundingProblem& problem) {
  const Matrix covariance = patches * patches.transpose();
  // With few patches for each weight a fit would learn their noise, so it is held closer to the weights as given.
  const float scarcity = static_cast<float>(patches.rows()) / static_cast<float>(patches.cols());
  const Eigen::LLT<Matrix> for_fit = damped_factor(covariance, kLeastDamping + 3 * scarcity * scarcity);
  const Eigen::LLT<Matrix> for_rounding = damped_factor(covariance, kLeastDamping + 0.05F * scarcity);
  if (for_fit.info() == Eigen::Success && for_rounding.info() == Eigen::Success) {
    const Matrix correlation = patches * residual.transpose();
    const Matrix target = weights + for_fit.solve(correlation);
    if (target.allFinite()) return round_in_turn(for_rounding.matrixLLT(), weights, target, problem);
  }
  return round_in_turn(Matrix::Identity(weights.rows(), weights.rows()), weights, weights, problem);
}

/// The rows of a block by rising variance, so that the weights that matter most are rounded first.
std::vector<int64_t> block_order(const Vector& variances, int64_t first, int64_t count) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), first);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return variances(a) < variances(b); });
  return order;
}

/// What remains of each output's mean error where the output is not clipped.
Vector mean_where_passed(const Matrix& residual, const Matrix& outputs, Interval passed) {
  constexpr float kPriorCount = 32;
  Vector sums = Vector::Zero(residual.rows());
  Vector counts = Vector::Constant(residual.rows(), kPriorCount);
  for (int64_t patch = 0; patch < residual.cols(); ++patch) {
    for (int64_t o = 0; o < residual.rows(); ++o) {
      const float counted = outputs(o, patch) > passed.low && outputs(o, patch) < passed.high ? 1 : 0;
      sums(o) += counted * residual(o, patch);
      counts(o) += counted;
    }
  }
  return sums.cwiseQuotient(counts);
}

}  // namespace

void round_for_least_error(RoundingProblem& problem) {
  const int64_t depth = problem.depth;
  const int64_t count = std::ssize(problem.exact) / depth;
  Eigen::Map<Matrix> given(problem.weights.data(), depth, std::ssize(problem.biases));
  Eigen::Map<Vector> biases(problem.biases.data(), given.cols());
  Eigen::Map<Matrix> patches(problem.approximate.data(), depth, count);

  Matrix outputs = given.transpose() * Eigen::Map<Matrix>(problem.exact.data(), depth, count);
  Matrix residual = outputs - given.transpose() * patches;
  outputs.colwise() += biases;
  const Vector drift = residual.rowwise().mean();
  residual.colwise() -= drift;
  const Vector means = patches.rowwise().mean();
  patches.colwise() -= means;
  const Vector variances = patches.rowwise().squaredNorm();
  biases += drift * (static_cast<float>(count) / static_cast<float>(count + 8));

  for (int64_t first = 0; first < depth; first += kBlockDepth) {
    const std::vector<int64_t> order = block_order(variances, first, std::min(kBlockDepth, depth - first));
    const Matrix block = patches(order, Eigen::all);
    const Matrix before = given(order, Eigen::all);
    const Matrix after = fit_block(before, block, residual, problem);
    const Matrix change = after - before;
    residual.noalias() -= change.transpose() * block;
    for (int64_t k = 0; k < std::ssize(order); ++k) {
      given.row(order[k]) = after.row(k);
      biases -= means(order[k]) * change.row(k).transpose();
    }
  }
  biases += mean_where_passed(residual, outputs, problem.passed);
}

}  // namespace firn::quantize
