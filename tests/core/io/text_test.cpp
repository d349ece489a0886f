#include "core/io/text.h"

#include <gtest/gtest.h>

#include "tests/support/expectations.h"

namespace quantscope {
namespace {

std::string text_of(std::string bytes) {
  return read_text(*file_in_memory(std::move(bytes)), "x.txt");
}

TEST(Text, ReadsUnicodeInEveryCommonEncoding) {
  for (const char* hex : {"61c3a9e78cabf09f9880", "efbbbf61c3a9e78cabf09f9880",
                          "fffe6100e9002b733dd800de", "feff006100e9732bd83dde00"}) {
    EXPECT_EQ(text_of(from_hex(hex)), "aé猫😀") << hex;
  }
}

TEST(Text, RecognizesUtf16WithoutAByteOrderMark) {
  EXPECT_EQ(text_of(from_hex("610020003100")), "a 1");
  EXPECT_EQ(text_of(from_hex("006100200031")), "a 1");
}

TEST(Text, NamesTheEncodingAsTheCauseOfWhatItCannotDecode) {
  // Windows-1252, GBK, and a character that is cut short.
  for (const char* hex : {"0d0a636166e920", "0ad5d5c6ac2f", "0ae78c"}) {
    EXPECT_REFUSED(text_of(from_hex(hex)), "x.txt: its encoding is not UTF-8 (see line 2)");
  }
}

TEST(Text, AStartMayEndWithinACharacter) {
  EXPECT_EQ(read_text_start(*file_in_memory("{猫猫"), 5), "{猫");
  EXPECT_EQ(read_text_start(*file_in_memory(from_hex("504b0304")), 5), "");
}

TEST(Text, UnifiesLineEnds) { EXPECT_EQ(text_of("a\r\nb\rc\n\r\n"), "a\nb\nc\n\n"); }

TEST(Text, RefusesBinaryFiles) {
  EXPECT_REFUSED(text_of(from_hex("504b0304140000000800")), "x.txt: not a text file");
}

TEST(Text, EncodesBase64AsInRfc4648) {
  for (const auto& [bytes, text] : {std::pair("", ""),
                                    {"f", "Zg=="},
                                    {"fo", "Zm8="},
                                    {"foobar", "Zm9vYmFy"},
                                    {"\xFB\xFF\xFE", "+//+"}}) {
    EXPECT_EQ(to_base64(bytes), text);
  }
}

TEST(Text, KnowsValidUtf8) {
  EXPECT_TRUE(is_utf8("a层\xEF\xBF\xBD"));
  EXPECT_EQ(first_character("层a").code, U'层');
  // Cut short, overlong, a surrogate, beyond U+10FFFF, and a stray continuation.
  for (const char* text : {"\xE5\xB1", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\x80"}) {
    EXPECT_FALSE(is_utf8(text));
    EXPECT_EQ(first_character(text).code, std::nullopt);
    EXPECT_EQ(first_character(text).bytes.size(), 1);
  }
}

}  // namespace
}  // namespace quantscope
