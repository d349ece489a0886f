#include "core/report/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace quantscope::report {
namespace {

using testing::ElementsAre;

TEST(Text, PrintableKeepsEveryScript) { EXPECT_EQ(printable("é 卷积 🙂"), "é 卷积 🙂"); }

TEST(Text, PrintableDisarmsControls) {
  EXPECT_EQ(printable("a\tb\r\nc"), "a b  c");
  EXPECT_EQ(printable("\x1b[2J\x7f"), "�[2J�");
  EXPECT_EQ(printable(std::string{'a', '\0', '\xC2', '\x9B'}), "a��");
  EXPECT_EQ(printable(std::string{'\xE2', '\x80', '\xAE'}), "�");  // right-to-left override
}

TEST(Text, PrintableReplacesEachStrayByte) {
  EXPECT_EQ(printable("caf\xE9!"), "caf�!");
  EXPECT_EQ(printable("\xE5\x8D"), "��");            // cut short
  EXPECT_EQ(printable("\xC0\xBC"), "��");            // '<', overlong
  EXPECT_EQ(printable("\xED\xA0\x80"), "���");       // a surrogate
  EXPECT_EQ(printable("\xF4\x90\x80\x80"), "����");  // past U+10FFFF
}

TEST(Text, WidthCountsTerminalColumns) {
  EXPECT_EQ(display_width(""), 0);
  EXPECT_EQ(display_width("café…█"), 6);
  EXPECT_EQ(display_width("卷积1"), 5);
}

TEST(Text, ShortensInTheMiddleBetweenCharacters) {
  EXPECT_EQ(shortened("layer1/conv", 11), "layer1/conv");
  EXPECT_EQ(shortened("layer1/conv", 8), "lay…conv");
  EXPECT_EQ(shortened("第一卷积输出", 8), "第…输出");
  EXPECT_EQ(shortened("第一", 1), "…");
  EXPECT_EQ(shortened("/model/encoder/layer.11/mlp/fc2/MatMul", 21), "…/layer.11…fc2/MatMul");
}

TEST(Text, WrapsAtSpacesAndSplitsOnlyLongWords) {
  EXPECT_THAT(wrapped("one two  three", 7), ElementsAre("one two", "three"));
  EXPECT_THAT(wrapped("a 卷积卷积 b", 5), ElementsAre("a", "卷积", "卷积", "b"));
  EXPECT_THAT(wrapped("", 5), ElementsAre());
}

TEST(Text, BarsGoByEighths) {
  EXPECT_EQ(block_bar(0, 4), "");
  EXPECT_EQ(block_bar(0.375, 4), "█▌");
  EXPECT_EQ(block_bar(1, 4), "████");
}

}  // namespace
}  // namespace quantscope::report
