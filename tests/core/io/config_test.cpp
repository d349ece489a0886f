#include "core/io/config.h"

#include <gmock/gmock.h>

#include "tests/support/expectations.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

ConfigValue from_json(const std::string& text) {
  return ConfigValue::parse(text, "c.json", {"a", "b"}, {{"inner", "a"}});
}

TEST(Config, JsonAndYamlGiveTheSameValues) {
  for (const ConfigValue& root :
       {from_json(R"({"b": [1, 2.5], /* why */ "a": {"inner": "7", "on": true, "off": null}})"),
        ConfigValue::parse("b: [1, 2.5]\na: {inner: '7', on: yes, off: }", "c.yaml")}) {
    EXPECT_THAT(root.keys(), ElementsAre("b", "a"));
    EXPECT_THAT(root.numbers("b"), ElementsAre(1, 2.5));
    EXPECT_EQ(root.at("a").text("inner"), "7");
    EXPECT_EQ(root.at("a").flag("off"), std::nullopt);
    EXPECT_EQ(root.json(), R"({"b": [1, 2.5], "a": {"inner": "7", "on": true, "off": null}})");
  }
}

TEST(Config, AYamlMergeKeyGivesWayToOwnKeys) {
  const ConfigValue root = ConfigValue::parse("a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}", "c.yaml");
  EXPECT_EQ(root.at("b").json(), R"({"q": 3, "p": 1})");
}

TEST(Config, RefusesOtherKindsAndKeys) {
  EXPECT_REFUSED(from_json(R"({"a": 1})").text("a"), "c.json: a: '1' is not a string");
  EXPECT_REFUSED(from_json(R"({"a": 1.0})").integer("a", 0), "not a whole number");
  EXPECT_REFUSED(from_json(R"({"a": "x"})").texts("a"), "not a list");
  EXPECT_REFUSED(from_json(R"({"a": [[]]})").objects("a", {}), "c.json: a[0]: a list is not a map");
  EXPECT_REFUSED(from_json(R"({"b": {"inner": 1}})").object("b", {"c"}), "b.inner", "into a");
  EXPECT_REFUSED(from_json(R"({"a": 1, "a": 2})"), "'a' is given twice");
  EXPECT_EQ(from_json(R"({"_note": 1, "_note": 2, "a": 3})").integer("a", 0), 3);
}

TEST(Config, RefusesTooManyKeys) {
  std::string text = "{";
  for (int i = 0; i < 10'001; ++i) text += "\"_" + std::to_string(i) + "\": 0, ";
  EXPECT_REFUSED(from_json(text + "\"a\": 0}"), "over 10000 keys");
}

}  // namespace
}  // namespace quantscope
