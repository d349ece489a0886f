#include "core/base/strings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace quantscope {
namespace {

using testing::ElementsAre;

TEST(Strings, LowerCaseLeavesOtherScriptsAlone) { EXPECT_EQ(lower_case("AzÄ_1"), "azÄ_1"); }

TEST(Strings, TrimTakesBlanksOffBothEnds) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim(" \n"), "");
}

TEST(Strings, SplitKeepsEmptyParts) {
  EXPECT_THAT(split(",a,,b,", ','), ElementsAre("", "a", "", "b", ""));
  EXPECT_THAT(split("", ','), ElementsAre(""));
}

TEST(Strings, JoinAndCount) {
  EXPECT_EQ(join(std::vector<std::string>{"", "a", "b"}, "-"), "-a-b");
  EXPECT_EQ(join({}), "");
  EXPECT_EQ(counted(0, "sample"), "0 samples");
  EXPECT_EQ(counted(1, "sample"), "1 sample");
}

TEST(Strings, ParseIntegerTakesTheWholeTextOrNothing) {
  EXPECT_EQ(parse_integer(" -42 "), -42);
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  for (const char* text : {"", "1.0", "1 2", "0x10", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Strings, ParseNumberTakesFiniteNumbersOnly) {
  EXPECT_EQ(parse_number(" -2.5e-1\n"), -0.25);
  EXPECT_EQ(parse_number(".5"), 0.5);
  for (const char* text : {"", "1,5", "1.5x", "nan", "inf", "1e999"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace quantscope
