#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/config/commands.h"

namespace quantscope::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal(std::string_view command, const Values& values) {
  try {
    read_arguments(command, values);
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was accepted";
}

std::string example_for(const Option& option) {
  switch (option.type()) {
    case Type::flag: return "true";
    case Type::on_off: return "on";
    case Type::integer:
    case Type::size: return std::to_string(std::max<int64_t>(7, option.traits.least));
    case Type::number: return "0.999912345678";
    default: return "a=b";
  }
}

TEST(OptionsTable, EveryValueComesBackAsItWasGiven) {
  for (Command& command : commands()) {
    for (const Option& option : command.options()) {
      option.assign(example_for(option));
      EXPECT_THAT(option.texts(), ElementsAre(example_for(option))) << option.name;
    }
  }
}

TEST(OptionsTable, NamesAreUniqueAndRelationsNameOptions) {
  std::set<std::string_view> all;
  for (Command& command : commands()) {
    std::set<std::string_view> own;
    for (const Option& option : command.options())
      EXPECT_TRUE(own.insert(option.name).second) << option.name;
    all.merge(own);
  }
  all.insert("");
  for (Command& command : commands()) {
    for (const Option& option : command.options()) {
      EXPECT_TRUE(all.contains(option.traits.needs)) << option.name;
      for (const std::string_view other : split(option.traits.excludes, ','))
        EXPECT_TRUE(all.contains(other)) << option.name;
    }
  }
}

TEST(OptionsTable, ThePageHasAFieldForAllButTheFiles) {
  const auto check = [](auto request) {
    for (const Option& option : in_scope(options_of(request), kPage))
      EXPECT_TRUE(!option.traits.label.empty() || option.traits.path == Path::read) << option.name;
  };
  check(CompareRequest());
  check(QuantizeRequest());
  check(AuditRequest());
}

TEST(ReadArguments, SetsTheFields) {
  const auto arguments =
      std::get<QuantizeArguments>(read_arguments("quantize", {{"input_path", {"a.onnx"}},
                                                              {"output", {"b.onnx"}},
                                                              {"fp16", {"true"}},
                                                              {"no-simplify", {"true"}},
                                                              {"no-diagnosis", {"False"}},
                                                              {"keep-float", {"1", "2"}},
                                                              {"ignore_op_types", {"Add, Mul"}},
                                                              {"set-aside", {"0"}},
                                                              {"memory", {"1.5 GiB"}}}));
  const QuantizeRequest& request = arguments.request;
  EXPECT_EQ(request.model, "a.onnx");
  EXPECT_EQ(request.precision_level, 4);
  EXPECT_FALSE(request.simplify);
  EXPECT_TRUE(request.diagnose);
  EXPECT_THAT(request.keep_float, ElementsAre("1", "2", "Add", "Mul"));
  EXPECT_EQ(request.set_aside, 0);
  EXPECT_EQ(arguments.common.memory, uint64_t{3} << 29);
}

TEST(ReadArguments, RefusesWhatDoesNotGoTogether) {
  const auto compare = [](Values values) {
    values.insert({{"reference", {"a.onnx"}}, {"candidate", {"b.onnx"}}});
    return refusal("compare", values);
  };
  EXPECT_THAT(compare({{"samples", {"1", "2"}}}), HasSubstr("--samples: it takes one value"));
  EXPECT_THAT(compare({{"seed", {"-1"}}}), HasSubstr("from 0 up"));
  EXPECT_THAT(compare({{"tolerance", {"a=1"}}}), HasSubstr("it requires --baseline"));
  EXPECT_THAT(compare({{"golden_path", {"c"}}}), HasSubstr("it excludes REFERENCE"));
  EXPECT_THAT(compare({{"per-tensor", {"true"}}}), HasSubstr("no such option"));
  EXPECT_THAT(compare({{"mode", {"online"}}}), HasSubstr("Use offline_model, offline_data"));
  EXPECT_EQ(compare({{"reproducer", {"a"}}, {"output", {"o"}}, {"redact", {"false"}}}),
            "it was accepted");
  EXPECT_THAT(refusal("dump", {{"model", {"a.onnx"}}}), HasSubstr("--output: it is required"));
}

}  // namespace
}  // namespace quantscope::config
