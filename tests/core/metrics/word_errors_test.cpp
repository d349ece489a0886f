#include "core/metrics/word_errors.h"

#include <gtest/gtest.h>

#include <string>

namespace quantscope::metrics {
namespace {

std::string numbered_words(const std::string& stem, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += stem + std::to_string(i) + " ";
  return text;
}

TEST(WordErrors, OneWindowOfTwoThatIsLostInALoopIsBeyondDoubt) {
  WordErrors errors;
  errors.add("first", numbered_words("a", 66), numbered_words("a", 66));
  errors.add("second", numbered_words("b", 46), numbered_words("loop", 360));
  EXPECT_DOUBLE_EQ(errors.rate().value_or(0), 360.0 / 112);
  EXPECT_GT(errors.interval().min, 0.05);
}

}  // namespace
}  // namespace quantscope::metrics
