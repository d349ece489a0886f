#include <bit>

#include "core/analysis/bundle.h"
#include "core/analysis/fields.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "tests/support/dice.h"

namespace quantscope {
namespace {

/// Those whose members must agree in length.
template <typename T>
concept Constrained =
    Is<T, Channels> || Is<T, Histograms> || Is<T, ChannelScales> || Is<T, Picture> || Is<T, Plane>;

/// Gives every member a value, and so also one that an analysis gains later.
template <typename T>
void fill(T& value, Dice& dice) {
  if constexpr (Is<T, double>) {
    const std::vector<double> odd = {NAN, INFINITY, -INFINITY, 5e-324};
    value = dice.one_in(6) ? odd[dice.below(odd.size())] : dice.magnitude() / 3.0;
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = static_cast<T>(dice.one_in(2) ? dice.between(0, 1) : dice.between(-1, INT64_MAX / 2));
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(dice.below(6));
    if (name_of(value).empty()) value = {};
  } else if constexpr (Is<T, Range>) {
    fill(value.min, dice);
    fill(value.max, dice);
  } else if constexpr (Is<T, std::string>) {
    for (size_t i = dice.below(6); i > 0; --i) value += static_cast<char>(dice.below(256));
  } else if constexpr (Optional<T> || List<T>) {
    if constexpr (!Constrained<typename T::value_type>) {
      if constexpr (Optional<T>) {
        if (!dice.one_in(3)) fill(value.emplace(), dice);
      } else {
        for (size_t i = dice.below(3); i > 0; --i) fill(value.emplace_back(), dice);
      }
    }
  } else if constexpr (!Constrained<T>) {
    fields(value, [&](const char* /*key*/, auto& member) { fill(member, dice); });
  }
}

/// Every value in turn, without the help of JSON.
template <typename T>
void spell(const T& value, std::vector<std::string>& words) {
  if constexpr (Is<T, double>) {
    words.push_back(std::isnan(value) ? "nan" : std::to_string(std::bit_cast<uint64_t>(value)));
  } else if constexpr (std::is_arithmetic_v<T>) {
    words.push_back(std::to_string(value));
  } else if constexpr (std::is_enum_v<T>) {
    words.emplace_back(name_of(value));
  } else if constexpr (Is<T, Range>) {
    spell(value.min, words);
    spell(value.max, words);
  } else if constexpr (Is<T, std::string>) {
    words.push_back(value);
  } else if constexpr (Optional<T>) {
    spell(value.has_value(), words);
    if (value) spell(*value, words);
  } else if constexpr (List<T>) {
    spell(value.size(), words);
    for (const auto& item : value) spell(item, words);
  } else {
    fields(value, [&](const char* /*key*/, const auto& member) { spell(member, words); });
  }
}

std::vector<std::string> spelled(const Analysis& analysis) {
  std::vector<std::string> words;
  spell(analysis, words);
  return words;
}

Analysis bundle_in(std::string bytes) {
  return read_bundle(file_in_memory(std::move(bytes)), "a.qscope");
}

TEST(Property, ABundleKeepsEveryValue) {
  for_seeds(200, [](Dice& dice) {
    Analysis analysis;
    fill(analysis, dice);
    EXPECT_EQ(spelled(bundle_in(write_bundle(analysis))), spelled(analysis));
  });
}

TEST(Property, ADamagedBundleIsRefusedOrUnharmed) {
  size_t refused = 0;
  for_seeds(300, [&](Dice& dice) {
    Analysis analysis;
    fill(analysis, dice);
    std::string bytes = write_bundle(analysis);
    bytes[dice.below(bytes.size())] ^= static_cast<char>(dice.between(1, 255));
    try {
      EXPECT_EQ(spelled(bundle_in(bytes)), spelled(analysis));
    } catch (const InputError&) {
      ++refused;
    }
  });
  EXPECT_GT(refused, 200U);
}

}  // namespace
}  // namespace quantscope
