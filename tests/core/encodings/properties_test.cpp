#include "core/encodings/encoding.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"
#include "tests/support/dice.h"

namespace quantscope {
namespace {

struct Codes {
  ElementType type;
  int64_t least;
  int64_t most;
};

TEST(Property, AValueGetsTheNearestCodeAndACodeStays) {
  using enum ElementType;
  const std::vector<Codes> all = {{int4, -8, 7},   {uint4, 0, 15},         {int8, -128, 127},
                                  {uint8, 0, 255}, {int16, -32768, 32767}, {uint16, 0, 65535}};
  for_seeds(300, [&](Dice& dice) {
    const auto [type, least, most] = all[dice.below(all.size())];
    const Shape shape = dice.shape(1, 4, 9);
    const size_t axis = dice.below(shape.size());
    const auto layout =
        ChannelLayout::around(shape, dice.one_in(3) ? std::nullopt : std::optional(axis));
    const float step = dice.magnitude();
    Encoding encoding{.type = type, .axis = static_cast<int64_t>(axis)};
    for (size_t channel = 0; channel < layout.channels; ++channel) {
      encoding.scales.push_back(step * (2 + dice.real()));
      encoding.zero_points.push_back(static_cast<float>(dice.between(least, most)));
    }
    const Tensor values = dice.floats(shape, 0, 2 * step * static_cast<float>(most - least));
    const Tensor codes = nearest_codes(values, encoding);
    const std::vector<double> given = to_vector<double>(codes);
    layout.for_each_run([&](size_t channel, size_t offset) {
      for (size_t i = offset; i < offset + layout.inner; ++i) {
        const double exact =
            static_cast<double>(values.values<float>()[i]) / encoding.scales[channel] +
            encoding.zero_points[channel];
        // The standard divides in float32, which at 16 bits is off by up to a hundredth of a code.
        ASSERT_NEAR(
            given[i],
            std::clamp<double>(exact, static_cast<double>(least), static_cast<double>(most)), 0.51);
      }
    });
    const Tensor rounded = dequantize(codes, encoding);
    EXPECT_EQ(to_vector<double>(nearest_codes(rounded, encoding)), given);
    EXPECT_EQ(to_vector<float>(rounded_to_codes(values, encoding)), to_vector<float>(rounded));
  });
}

}  // namespace
}  // namespace quantscope
