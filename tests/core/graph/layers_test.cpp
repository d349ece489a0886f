#include "core/graph/layers.h"

#include <gmock/gmock.h>

#include "core/graph/channel_axes.h"
#include "tests/support/onnx_text.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

/// Each layer as "Conv+Relu: tensor".
std::vector<std::string> outline(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Layer& layer : find_layers(graph)) {
    std::string line(layer.op_type());
    for (size_t i = 1; i < layer.nodes.size(); ++i) line += "+" + layer.nodes[i]->op_type;
    lines.push_back(line + ": " + layer.tensor);
  }
  return lines;
}

TEST(FindLayers, FoldsActivationsIntoTheNodeBefore) {
  const Model model = model_of(R"(g (float[] x) => (float[] y) <float w = {1}, float six = {6}> {
    a = Conv(x, w)
    b = Relu(a)
    c = Clip(b, , six)
    y = Sigmoid(c)
  })");
  EXPECT_THAT(outline(model.graph), ElementsAre("Input: x", "Conv+Relu+Clip: c", "Sigmoid: y"));
}

TEST(FindLayers, KeepsAnActivationApartIfTheValueBeforeItIsUsedToo) {
  const Model model = model_of(R"(g (float[] x) => (float[] c, float[] y) {
    a = Neg(x)
    b = Relu(a)
    c = Add(a, b)
    y = Relu(c)
  })");
  EXPECT_THAT(outline(model.graph),
              ElementsAre("Input: x", "Neg: a", "Relu: b", "Add: c", "Relu: y"));
}

TEST(FindLayers, KeepsAClipApartWhoseLimitIsALayer) {
  const Model model = model_of(R"(g (float[] x) => (float[] y) {
    a = Neg(x)
    most = ReduceMax(x)
    y = Clip(a, , most)
  })");
  EXPECT_THAT(outline(model.graph),
              ElementsAre("Input: x", "Neg: a", "ReduceMax: most", "Clip: y"));
}

TEST(FindLayers, LinksLayersInTheOrderOfOperands) {
  const Model model = model_of(R"(g (float[] x) => (float[] y) <float w = {1}, float b = {0}> {
    a = Gemm(x, w, b)
    y = Sum(a, x, a)
  })");
  const std::vector<Layer> layers = find_layers(model.graph);
  EXPECT_THAT(layers.at(0).readers, ElementsAre(1, 2));
  EXPECT_THAT(layers.at(1).readers, ElementsAre(2));
  EXPECT_THAT(layers.at(1).constants, ElementsAre("w", "b"));
  EXPECT_EQ(layers.at(1).kind(), "MatMul");
  EXPECT_FALSE(layers.at(1).is_output);
  EXPECT_THAT(layers.at(2).inputs, ElementsAre(1, 0, 1));
  EXPECT_TRUE(layers.at(2).is_output);
}

TEST(FindLayers, MakesNoLayersOfShapeArithmetic) {
  const Model model = model_of(R"(g (float[] x) => (float[] y) <int64[1] rest = {-1}> {
    batch = Shape<end = 1>(x)
    size = Concat<axis = 0>(batch, rest)
    y = Reshape(x, size)
  })");
  EXPECT_THAT(outline(model.graph), ElementsAre("Input: x", "Reshape: y"));
}

TEST(FindLayers, MakesALayerOfATableCutToTheInputsLength) {
  const Model model =
      model_of(R"(g (float[] x, float[64] table) => (float[] y) <int64[1] zero = {0}> {
    length = Shape(x)
    positions = Slice(table, zero, length)
    y = Add(x, positions)
  })");
  Graph graph = model.graph;
  std::erase(graph.inputs, "table");  // as in a lifted graph, a weight has a type but no value
  EXPECT_THAT(outline(graph), ElementsAre("Input: x", "Slice: positions", "Add: y"));
}

TEST(FindLayers, MakesALayerOfEachOutputInUse) {
  const Model model = model_of(R"(g (float[] x) => (float[] a, float[] y) {
    a, unused, c = Split<num_outputs = 3>(x)
    y = Relu(c)
  })");
  EXPECT_THAT(outline(model.graph), ElementsAre("Input: x", "Split: a", "Split+Relu: y"));
  EXPECT_EQ(find_layers(model.graph).at(2).output_index, 2U);
}

TEST(FindLayers, MarksAllThatFollowsAFilter) {
  const Model model = model_of(R"(g (float[] x) => (float[] y) {
    a = Neg(x)
    where = NonZero(a)
    y = Gather(x, where)
  })");
  std::vector<bool> marks;
  for (const Layer& layer : find_layers(model.graph)) marks.push_back(layer.data_shapes_it);
  EXPECT_THAT(marks, ElementsAre(false, false, true, true));
}

/// The axes of a model with the input x, whose layers have these shapes.
std::vector<std::optional<size_t>> axes_of(const std::string& nodes,
                                           const std::vector<Shape>& shapes) {
  const Model model = model_of("g (float[] x) => (float[] y) <float w = {0}> {" + nodes + "}");
  const std::vector<Layer> layers = find_layers(model.graph);
  if (layers.size() != shapes.size()) throw std::invalid_argument("one shape for each layer");
  return find_channel_axes(layers, shapes);
}

TEST(FindChannelAxes, GuessesAnInputsFromItsShape) {
  const auto guess = [](const Shape& shape) { return axes_of("y = Neg(x)", {shape, shape}).at(0); };
  EXPECT_EQ(guess({1, 3, 224, 224}), 1U);
  EXPECT_EQ(guess({1, 224, 224, 3}), 3U);
  EXPECT_EQ(guess({1, 512, 1, 1}), 1U);
  EXPECT_EQ(guess({1, 128, 384}), 2U);
  EXPECT_EQ(guess({1, 10}), 1U);
  EXPECT_EQ(guess({10}), std::nullopt);
}

TEST(FindChannelAxes, TakesAnOperatorsConventionAndHandsItOn) {
  const Shape shape = {1, 8, 20};
  EXPECT_THAT(axes_of("a = Conv(x, w) b = Tanh(a) c = MatMul(b, w) y = Tanh(c)",
                      {shape, shape, shape, shape, shape}),
              ElementsAre(2, 1, 1, 2, 2));
}

TEST(FindChannelAxes, FollowsReshapesAndTransposes) {
  EXPECT_THAT(axes_of("a = Reshape(x, w) b = Transpose<perm = [2, 0, 1]>(a) y = Transpose(b)",
                      {{2, 8, 5, 5}, {2, 8, 25}, {25, 2, 8}, {8, 2, 25}}),
              ElementsAre(1, 1, 2, 0));
  EXPECT_THAT(axes_of("y = Squeeze(x)", {{1, 8, 5, 5}, {8, 5, 5}}), ElementsAre(1, 0));
}

TEST(FindChannelAxes, GuessesAgainWhereAReshapeMixesChannels) {
  EXPECT_THAT(axes_of("y = Reshape(x, w)", {{1, 8, 5, 5}, {1, 50, 4}}), ElementsAre(1, 2));
}

}  // namespace
}  // namespace quantscope
