#include "core/run/parts.h"

#include <gmock/gmock.h>

#include "core/run/runner.h"
#include "core/tensor/convert.h"
#include "tests/support/onnx_text.h"
#include "tests/support/real_runtime.h"

namespace quantscope {
namespace {

class PartsOfAChain : public testing::Test {
 protected:
  /// Takes `values` to the place before the node at `end`, and returns what it ran.
  std::vector<std::string> advance(const Boundaries& boundaries, size_t end) {
    const Model part = boundaries.part_up_to(end, model, index, values);
    boundaries.advance(values, Runner(real_runtime(), part, part.graph.outputs, {}).run(values),
                       end);
    std::vector<std::string> operators;
    for (const Node& node : part.graph.nodes) operators.push_back(node.op_type);
    return operators;
  }

  const Model model = typed_model_of(R"(g (float[2] x) => (float[2] y) <float two = {2}> {
    minus = Neg(two)
    a = Mul(x, minus)
    b = Relu(a)
    c = Sub(b, minus)
    y = Add(a, c)
  })");
  const GraphIndex index{model.graph};
  TensorMap values = {{"x", Tensor::of<float>({2}, {1, -3})}};
};

TEST_F(PartsOfAChain, RunEachNodeOnceAndKeepOnlyWhatCrosses) {
  const Boundaries boundaries(model.graph);
  EXPECT_THAT(advance(boundaries, 3), testing::ElementsAre("Neg", "Mul", "Relu"));
  EXPECT_THAT(advance(boundaries, 3), testing::IsEmpty());
  EXPECT_THAT(advance(boundaries, 4), testing::ElementsAre("Neg", "Sub"));
  EXPECT_THAT(values, testing::UnorderedElementsAre(testing::Key("x"), testing::Key("a"),
                                                    testing::Key("c")));
  advance(boundaries, 5);
  EXPECT_THAT(to_vector<float>(values.at("y")), testing::ElementsAre(0, 14));
}

TEST_F(PartsOfAChain, KeepAResultOfConstantsIfAsked) {
  advance(Boundaries(model.graph, {"minus"}), 3);
  EXPECT_THAT(to_vector<float>(values.at("minus")), testing::ElementsAre(-2));
}

TEST_F(PartsOfAChain, TakeAGivenValueInPlaceOfAConstant) {
  values.emplace("two", Tensor::of<float>({}, {10}));
  const std::vector<std::string> wanted = {"a"};
  const Runner runner(real_runtime(), part_of(model, index, wanted, values), wanted, {});
  EXPECT_THAT(to_vector<float>(runner.run(values).at("a")), testing::ElementsAre(-10, 30));
}

}  // namespace
}  // namespace quantscope
