#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace quantscope::inline analysis {

/// Where the task is guessed, the first that fits the outputs is taken.
enum class Task : uint8_t {
  none,
  language_model,
  token_classification,
  detection,
  segmentation,
  classification,
  embedding,
  transcription
};

struct TaskWords {
  std::string_view name;      ///< in --task, JSON and bundles, so it never changes
  std::string_view metric;    ///< what `agreement` measures
  std::string_view headline;  ///< with {} for the figure
};

/// In the order of Task.
inline constexpr auto kTasks = std::to_array<TaskWords>({
    {"none", "agreement", "The two sides agree to {}."},
    {"language-model", "top-token agreement", "The top token is the same in {} of cases."},
    {"token-classification", "token agreement", "The class is the same for {} of the tokens."},
    {"detection", "box agreement", "The two sides share {} of their boxes."},
    {"segmentation", "mask IoU", "The masks overlap by {}."},
    {"classification", "top-1 agreement", "The top class is the same in {} of cases."},
    {"embedding", "neighbour recall", "The candidate finds {} of the nearest neighbours."},
    {"transcription", "top-token agreement", "The top token is the same in {} of cases."},
});

}  // namespace quantscope::inline analysis
