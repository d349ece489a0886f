#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/graph/branches.h"
#include "core/run/runner.h"

namespace quantscope::inline run {

/// Finds out which branches of a model's If nodes a sample takes, by running the model up to one
/// condition after the other. Threads may share it.
class BranchFinder {
 public:
  /// The model must outlive the finder.
  BranchFinder(const Runtime& runtime, const Model& model, const RunOptions& options)
      : runtime_(runtime), model_(model), options_(options) {}

  Branches taken_by(const TensorMap& inputs) const;

 private:
  /// The first If that some decisions leave open. Without a runner, there is none.
  struct Question {
    std::string node;
    std::string condition;
    std::unique_ptr<Runner> runner;
  };

  const Question& question_after(const Branches& taken, const TensorMap& inputs) const;

  const Runtime& runtime_;
  const Model& model_;
  RunOptions options_;
  mutable std::mutex mutex_;
  mutable std::map<Branches, Question> questions_;
};

}  // namespace quantscope::inline run
