#include <gmock/gmock.h>

#include "core/graph/branches.h"
#include "core/graph/graph_index.h"
#include "core/graph/onnx/infer_types.h"
#include "tests/support/onnx_text.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::UnorderedElementsAre;
using Names = std::vector<std::string>;

constexpr const char* kNestedIfs = R"(g (bool c, bool d, float x) => (float y) {
  a = Neg(x)
  y = If(c) <
    then_branch = t () => (float p) {
      local = Abs(a)
      p = If(d) <then_branch = tt () => (float r) <float k = {2}> { r = Mul(local, k) },
                 else_branch = te () => (float s) { s = Add(local, x) }>
    },
    else_branch = e () => (float q) { q = Exp(x) }>
})";

TEST(Node, CapturesWhatItsSubgraphsReadFromOutside) {
  const Model model = model_of(kNestedIfs);
  const Names captures = model.graph.nodes.at(1).captures();
  EXPECT_THAT(NameSet(captures.begin(), captures.end()), ElementsAre("a", "d", "x"));
}

TEST(Node, DoesNotReadAnInputThatIsLeftOut) {
  const Node clip{.op_type = "Clip", .inputs = {"x", "", "most"}, .outputs = {"y"}};
  EXPECT_THAT(clip.reads(), ElementsAre("x", "most"));
  EXPECT_EQ(clip.input(3), "");
  EXPECT_EQ(clip.label(), "y");
}

TEST(Graph, IsVisitedWithAllThatAreNestedInIt) {
  Names outputs;
  for_each_graph(model_of(kNestedIfs).graph,
                 [&](const Graph& graph) { outputs.push_back(graph.outputs.at(0)); });
  EXPECT_THAT(outputs, UnorderedElementsAre("y", "p", "q", "r", "s"));
}

TEST(ResolveAxis, CountsNegativeAxesFromTheEnd) {
  EXPECT_EQ(resolve_axis(2, 3), 2U);
  EXPECT_EQ(resolve_axis(-3, 3), 0U);
  EXPECT_EQ(resolve_axis(3, 3), std::nullopt);
  EXPECT_EQ(resolve_axis(-4, 3), std::nullopt);
}

TEST(InlineBranches, ReplacesNestedIfsByTheBranchesTaken) {
  const Graph graph = inline_branches(model_of(kNestedIfs).graph, {{"y", true}, {"p", true}});
  EXPECT_THAT(listing(graph), ElementsAre("a = Neg(x)", "local = Abs(a)", "r = Mul(local, k)",
                                          "p = Identity(r)", "y = Identity(p)"));
  EXPECT_THAT(graph.constants, ElementsAre(Key("k")));
  EXPECT_EQ(graph.element_type("r"), ElementType::float32);
}

TEST(InlineBranches, LeavesAnUndecidedIf) {
  const Graph graph = model_of(kNestedIfs).graph;
  EXPECT_THAT(listing(inline_branches(graph, {{"y", true}})),
              ElementsAre("a = Neg(x)", "local = Abs(a)", "p = If(d)", "y = Identity(p)"));
  EXPECT_THAT(listing(inline_branches(graph, {{"y", false}, {"p", true}})),
              ElementsAre("a = Neg(x)", "q = Exp(x)", "y = Identity(q)"));
}

class IndexedGraph : public testing::Test {
 protected:
  Graph extract(const Names& outputs, const NameSet& given = {}) const {
    return index.extract(outputs, [&](const std::string& name) { return given.contains(name); });
  }

  const Model model = typed_model_of(R"(
    g (float[4] x, float[4] other) => (float[2] y, float[2] z, int64[1] size)
    <float w = {2}, float v = {3}> {
      a = Mul(x, w)
      size = Shape(a)
      left, right = Split<num_outputs = 2>(a)
      y = Add(left, left)
      z = Sum(y, right, v)
    })");
  const std::vector<Node>& nodes = model.graph.nodes;
  const GraphIndex index{model.graph};
};

TEST_F(IndexedGraph, KnowsWritersAndReaders) {
  EXPECT_EQ(index.producer("right"), &nodes[2]);
  EXPECT_EQ(index.producer("w"), nullptr);
  EXPECT_THAT(index.readers("a"), ElementsAre(&nodes[1], &nodes[2]));
  EXPECT_THAT(index.readers("left"), ElementsAre(&nodes[3]));
  EXPECT_THAT(index.readers("other"), IsEmpty());
}

TEST_F(IndexedGraph, FindsASoleReaderBesideAShapeButNotOfAnOutput) {
  EXPECT_EQ(index.sole_reader("a"), &nodes[2]);
  EXPECT_EQ(index.sole_reader("y"), nullptr);
}

TEST_F(IndexedGraph, ExtractsJustWhatTheOutputsNeed) {
  const Graph part = extract({"y"});
  EXPECT_THAT(listing(part),
              ElementsAre("a = Mul(x, w)", "left, right = Split(a)", "y = Add(left, left)"));
  EXPECT_THAT(part.inputs, ElementsAre("x"));
  EXPECT_THAT(part.outputs, ElementsAre("y"));
  EXPECT_THAT(part.constants, ElementsAre(Key("w")));
}

TEST_F(IndexedGraph, MakesInputsOfGivenTensors) {
  const Graph part = extract({"z"}, {"y", "right"});
  EXPECT_THAT(listing(part), ElementsAre("z = Sum(y, right, v)"));
  EXPECT_THAT(part.inputs, UnorderedElementsAre("y", "right"));
  EXPECT_EQ(part.types.at("right").shape, Shape{2});
}

TEST_F(IndexedGraph, DoesNotTakeATensorThatItComputesAnyway) {
  EXPECT_THAT(extract({"z"}, {"a", "left"}).inputs, ElementsAre("a"));
}

TEST(GraphIndex, ExtractsWhatSubgraphsRead) {
  const Model model = model_of(kNestedIfs);
  const Graph part = GraphIndex(model.graph).extract(Names{"y"});
  EXPECT_THAT(listing(part), ElementsAre("a = Neg(x)", "y = If(c)"));
  EXPECT_THAT(part.inputs, UnorderedElementsAre("c", "d", "x"));
}

TEST(InferTypes, FollowsTheSampleThroughShapeArithmetic) {
  Model model = model_of(R"(g (float[n, 2] x) => (float16[7, 7] y) {
    turned = Transpose(x)
    size = Shape(turned)
    y = ConstantOfShape<value = float16[1] {0}>(size)
  })");
  infer_types(model, {{"x", Tensor::zeros(ElementType::float32, {5, 2})}});
  EXPECT_EQ(model.graph.element_type("size"), ElementType::int64);
  EXPECT_EQ(model.graph.types.at("y").shape, (Shape{2, 5}));
  EXPECT_EQ(model.graph.types.at("x").shape, (Shape{kDynamic, 2})) << "other samples may differ";
}

TEST(InferTypes, KeepsWhatIsDeclaredBehindAnUnknownOperator) {
  const Model model = typed_model_of(R"(g (float[3] x) => (float[3] y) <float16[3] declared> {
    declared = test.quantscope.Odd(x)
    behind = Neg(declared)
    undeclared = test.quantscope.Odd(behind)
    y = Neg(undeclared)
  })");
  EXPECT_EQ(model.graph.types.at("declared").shape, Shape{3});
  EXPECT_EQ(model.graph.element_type("behind"), ElementType::float16);
  EXPECT_EQ(model.graph.element_type("undeclared"), ElementType::undefined);
  EXPECT_EQ(model.graph.element_type("y"), ElementType::float32);
}

TEST(InferTypes, ReachesIntoSubgraphsOfThisCopyAlone) {
  const auto type_of_local = [](const Model& model) {
    const Attribute& branch = model.graph.nodes.at(1).attributes.at("then_branch");
    return std::get<std::shared_ptr<const Graph>>(branch)->element_type("local");
  };
  const Model original = model_of(kNestedIfs);
  Model copy = original;
  infer_types(copy, {});
  EXPECT_EQ(type_of_local(copy), ElementType::float32);
  EXPECT_EQ(type_of_local(original), ElementType::undefined);
}

}  // namespace
}  // namespace quantscope
