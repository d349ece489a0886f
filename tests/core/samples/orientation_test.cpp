#include "core/samples/images/orientation.h"

#include <gtest/gtest.h>

#include "tests/support/expectations.h"

namespace quantscope {
namespace {

/// How the stored rows "abc" and "def" are shown, with a slash after each row.
std::string shown(const std::string& exif_hex) {
  Image stored({3, 2});
  for (size_t i = 0; i < 6; ++i) *stored.pixel(i % 3, i / 3) = 'a' + i;
  const Image image = upright(stored, exif_orientation(from_hex(exif_hex)));
  std::string rows;
  for (size_t y = 0; y < image.size.height; ++y) {
    for (size_t x = 0; x < image.size.width; ++x) rows += static_cast<char>(*image.pixel(x, y));
    rows += '/';
  }
  return rows;
}

TEST(Orientation, AllEightInBothByteOrders) {
  const std::vector<std::string> expected = {"abc/def/",  "cba/fed/",  "fed/cba/",  "def/abc/",
                                             "ad/be/cf/", "da/eb/fc/", "fc/eb/da/", "cf/be/ad/"};
  for (size_t number = 1; number <= 8; ++number) {
    const std::string byte = "0" + std::to_string(number);
    EXPECT_EQ(shown("49492a000800000001001201030001000000" + byte + "000000"),
              expected[number - 1]);
    EXPECT_EQ(shown("4d4d002a000000080001011200030000000100" + byte + "0000"),
              expected[number - 1]);
  }
}

TEST(Orientation, BadDataChangesNothing) {
  for (const char* hex : {"", "49492a00ffffffff", "49492a0008000000ffff1201",
                          "49492a00080000000100120103000100000009000000"}) {
    EXPECT_EQ(shown(hex), "abc/def/") << hex;
  }
}

}  // namespace
}  // namespace quantscope
