#include "core/base/error.h"

#include <gtest/gtest.h>

namespace quantscope {
namespace {

TEST(InputError, ReadsAsSubjectCauseAndNextStep) {
  EXPECT_STREQ(InputError("a.onnx", "is empty", "Export it again").what(),
               "a.onnx: is empty. Export it again.");
}

TEST(InputError, KeepsPunctuationThatIsThere) {
  EXPECT_STREQ(InputError("--sed", "no such flag.", "Did you mean --seed?").what(),
               "--sed: no such flag. Did you mean --seed?");
}

}  // namespace
}  // namespace quantscope
