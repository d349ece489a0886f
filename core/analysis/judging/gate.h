#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// A condition such as "sqnr_db<20", of `--fail-if` or `--goal`.
class Gate {
 public:
  /// Throws InputError if `expression` is not NAME OP NUMBER.
  explicit Gate(std::string_view expression, std::string_view flag = "--fail-if");

  const std::string& expression() const { return expression_; }
  const std::string& figure() const { return figure_; }
  double limit() const { return limit_; }
  /// Whether it holds for the more accurate models, as a goal does.
  bool favours_accuracy() const;
  /// Whether less of its figure is better.
  bool is_of_a_loss() const;

  /// The worst output's. Nothing if the analysis has no such figure.
  std::optional<double> value_in(const Analysis& analysis) const;
  bool holds_for(double value) const;

  /// A sentence on why the analysis fails the gate, or nothing if it passes.
  std::optional<std::string> failure(const Analysis& analysis) const;

 private:
  std::string expression_;
  std::string figure_;
  std::string relation_;
  double limit_ = 0;
};

/// A condition such as "status!=fine", of `--fail-if`. `identical` counts as `fine`.
class StatusGate {
 public:
  /// Nothing if the expression is not about the status. Throws InputError if it is malformed.
  static std::optional<StatusGate> parse(std::string_view expression);

  /// As Gate's.
  std::optional<std::string> failure(const Analysis& analysis) const;

 private:
  std::string expression_;
  Status named_ = Status::fine;
  bool fails_if_named_ = false;
};

}  // namespace quantscope::inline analysis
