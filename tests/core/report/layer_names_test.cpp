#include "core/report/layer_names.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace quantscope::report {
namespace {

using testing::ElementsAre;

/// Cut from the front to 20 bytes, where "~" stands for the rest.
std::vector<std::string> labels_of(const std::vector<std::string_view>& names) {
  return distinct_labels(names, [](std::string_view prefix, std::string_view name) {
    const size_t room = 20 - prefix.size();
    if (name.size() <= room) return std::string(prefix) + std::string(name);
    return std::string(prefix) + "~" + std::string(name.substr(name.size() - room + 1));
  });
}

TEST(LayerNames, AModulePathIsPyTorchsOwn) {
  EXPECT_THAT(module_path("/features/features.1/conv/conv.0/conv.0.0/Conv"),
              ElementsAre("features.1", "conv.0.0", "Conv"));
  EXPECT_THAT(module_path("/encoder/layer.3/MatMul"), ElementsAre("encoder", "layer.3", "MatMul"));
  EXPECT_THAT(module_path("conv1"), ElementsAre("conv1"));
}

TEST(LayerNames, LabelsThatWouldBeEqualStartWithWhatDiffers) {
  EXPECT_THAT(
      labels_of({"/layer.0/attention/query/MatMul", "/layer.1/attention/query/MatMul", "y"}),
      ElementsAre("layer.0~query/MatMul", "layer.1~query/MatMul", "y"));
}

TEST(LayerNames, NamesWithoutModulesGetTheirNumbers) {
  EXPECT_THAT(labels_of({"a_very_long_name_of_a_layer", "x", "b_very_long_name_of_a_layer"}),
              ElementsAre("#1 ~_name_of_a_layer", "x", "#3 ~_name_of_a_layer"));
}

}  // namespace
}  // namespace quantscope::report
