#include "core/graph/onnx/onnx_file.h"

#include "core/tensor/convert.h"
#include "tests/support/expectations.h"
#include "tests/support/memory_files.h"
#include "tests/support/onnx_text.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

std::vector<float> values_of(const Graph& graph, const char* constant) {
  return to_vector<float>(graph.constants.at(constant));
}

const Graph& subgraph(const Node& node, const char* attribute) {
  return *std::get<std::shared_ptr<const Graph>>(node.attributes.at(attribute));
}

/// Through the bytes that a runtime gets, with each weight in the file that those bytes name.
Model round_trip(const Model& model) {
  const SessionRequest request = session_request(model);
  MemoryFiles files;
  files.add("model.onnx", request.model);
  for (size_t i = 0; i < request.weights.size(); ++i) {
    const std::span<const std::byte> bytes = Tensor(request.weights[i].tensor).bytes();
    files.add(std::to_string(i), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return load_model(files, "model.onnx");
}

TEST(LoadModel, ReadsTheHeaderAndTheInterface) {
  const Model model = model_of(R"(
    <ir_version: 8, opset_import: ["ai.onnx": 13], producer_name: "maker", producer_version: "2.1">
    g (uint8[batch, 3, ?] x, float s, seq(float[]) list) => (float[] y) { y = ai.onnx.Relu(s) })");
  EXPECT_EQ(model.producer, "maker 2.1");
  EXPECT_EQ(model.ir_version, 8);
  EXPECT_THAT(model.opsets, ElementsAre(Pair("", 13)));
  const Graph& graph = model.graph;
  EXPECT_THAT(graph.inputs, ElementsAre("x", "s", "list"));
  EXPECT_THAT(graph.outputs, ElementsAre("y"));
  EXPECT_EQ(graph.nodes.at(0).domain, "");
  EXPECT_EQ(graph.element_type("x"), ElementType::uint8);
  EXPECT_EQ(graph.types.at("x").shape, (Shape{kDynamic, 3, kDynamic}));
  EXPECT_THAT(graph.types.at("x").size_names, ElementsAre("batch", "", ""));
  EXPECT_EQ(graph.types.at("s").shape, Shape{});
  EXPECT_EQ(graph.types.at("y").shape, std::nullopt);
  EXPECT_TRUE(graph.types.at("list").other);
}

TEST(LoadModel, TurnsConstantNodesIntoConstants) {
  const Model model = model_of(R"(g () => (float a) {
    a = Constant<value_float = 1.5>()
    b = Constant<value_floats = [1.0, 2.0]>()
    c = Constant<value_int = 7>()
    d = Constant<value_ints = [8, 9]>()
    e = Constant<value = int8[1, 2] {-3, 4}>()
  })");
  EXPECT_THAT(model.graph.nodes, IsEmpty());
  EXPECT_EQ(model.graph.constants, (TensorMap{{"a", Tensor::of<float>({}, {1.5})},
                                              {"b", Tensor::of<float>({2}, {1, 2})},
                                              {"c", Tensor::of<int64_t>({}, {7})},
                                              {"d", Tensor::of<int64_t>({2}, {8, 9})},
                                              {"e", Tensor::of<int8_t>({1, 2}, {-3, 4})}}));
}

TEST(LoadModel, DoesNotTakeAnInitializerForAnInput) {
  const Model model = model_of("g (float x, float w = {2}) => (float y) { y = Mul(x, w) }");
  EXPECT_THAT(model.graph.inputs, ElementsAre("x"));
  EXPECT_THAT(values_of(model.graph, "w"), ElementsAre(2));
}

TEST(LoadModel, ReadsNarrowTypesFromWiderFields) {
  // 15360 and 49152 are the bits of 1 and −2 in float16; 0xf7 holds the 4-bit codes 7 and −1.
  const Model model = model_of(R"(g () => (float16[2] half)
    <float16[2] half = {15360, 49152}, bfloat16[1] brain = {16256}, int16[2] short = {-300, 5},
     bool[2] flags = {1, 0}, int4[3] nibbles = {247, 8}, uint32[2] wide = {4000000000, 1},
     double[1] precise = {0.25}> {})");
  EXPECT_THAT(values_of(model.graph, "half"), ElementsAre(1, -2));
  EXPECT_THAT(values_of(model.graph, "brain"), ElementsAre(1));
  EXPECT_THAT(values_of(model.graph, "short"), ElementsAre(-300, 5));
  EXPECT_THAT(values_of(model.graph, "flags"), ElementsAre(1, 0));
  EXPECT_THAT(values_of(model.graph, "nibbles"), ElementsAre(7, -1, -8));
  EXPECT_THAT(values_of(model.graph, "wide"), ElementsAre(4e9, 1));
  EXPECT_THAT(values_of(model.graph, "precise"), ElementsAre(0.25));
}

TEST(LoadModel, SortsNodesAndKeepsTheOrderOfIndependentOnes) {
  const Model model = model_of(R"(g (float x) => (float y) {
    y = Add(a, b)
    b = Neg(x)
    a = Abs(x)
  })");
  EXPECT_THAT(listing(model.graph), ElementsAre("b = Neg(x)", "a = Abs(x)", "y = Add(a, b)"));
}

TEST(LoadModel, SortsANodeAfterWhatItsSubgraphsRead) {
  const Model model = model_of(R"(g (bool c, float x) => (float y) {
    y = If(c) <then_branch = t () => (float p) { p = Abs(late) },
               else_branch = e () => (float q) { q = Abs(x) }>
    late = Neg(x)
  })");
  EXPECT_THAT(listing(model.graph), ElementsAre("late = Neg(x)", "y = If(c)"));
}

TEST(LoadModel, GivesEachTensorOfSiblingSubgraphsANameOfItsOwn) {
  const Model model = model_of(R"(g (bool c, float x) => (float y) {
    y = If(c) <then_branch = t () => (float r) <float k = {1}> { r = Add(x, k) },
               else_branch = e () => (float r) <float k = {2}> { r = Mul(x, k) }>
  })");
  const Graph& second = subgraph(model.graph.nodes.at(0), "else_branch");
  EXPECT_THAT(listing(subgraph(model.graph.nodes.at(0), "then_branch")),
              ElementsAre("r = Add(x, k)"));
  EXPECT_THAT(listing(second), ElementsAre("r#2 = Mul(x, k#2)"));
  EXPECT_THAT(second.outputs, ElementsAre("r#2"));
  EXPECT_EQ(second.element_type("r#2"), ElementType::float32);
  EXPECT_THAT(values_of(second, "k#2"), ElementsAre(2));
}

TEST(LoadModel, InlinesFunctionsAndImportsWhatTheyImport) {
  const Model model = model_of(R"(
    <ir_version: 10, opset_import: ["": 21, "local": 1]>
    g (float x) => (float y) { y = local.Activate(x) }
    <domain: "local", opset_import: ["": 21, "com.microsoft": 1]>
    Activate (a) => (b) { b = com.microsoft.Gelu(a) })");
  EXPECT_THAT(listing(model.graph), ElementsAre("y = Gelu(x)"));
  EXPECT_THAT(model.functions, IsEmpty());
  EXPECT_THAT(model.opsets, testing::Contains(Pair("com.microsoft", 1)));
}

TEST(SessionRequest, InlinesAFunctionWhoseOperatorsAreTheSameInBothOpsets) {
  const Model model = model_of(R"(
    <ir_version: 10, opset_import: ["": 21, "local": 1]>
    g (float x) => (float y) { y = local.Activate(x) }
    <domain: "local", opset_import: ["": 14]>
    Activate (a) => (b) { b = Relu(a) })");
  EXPECT_THAT(listing(model.graph), ElementsAre("y = Relu(x)"));
}

TEST(SessionRequest, PassesOnAFunctionWhoseOperatorHasChangedSinceItsOpset) {
  const Model model = model_of(R"(
    <ir_version: 10, opset_import: ["": 21, "local": 1]>
    g (float[2, 3] x) => (float[2, 3] y) { y = local.Activate(x) }
    <domain: "local", opset_import: ["": 11]>
    Activate (a) => (b) { b = Softmax(a) })");
  EXPECT_THAT(listing(model.graph), ElementsAre("y = Activate(x)"));
  EXPECT_THAT(round_trip(model).functions, SizeIs(1));
}

TEST(SessionRequest, PassesOnStringsAsConstantNodes) {
  const Model model = model_of(R"(
    g (int64 i, string[2] names = {"cat", "dog"}) => (string y) { y = Gather(names, i) })");
  EXPECT_THAT(model.graph.inputs, ElementsAre("i"));
  EXPECT_THAT(listing(model.graph), ElementsAre("names = Constant()", "y = Gather(names, i)"));
  EXPECT_THAT(session_request(model).model, testing::HasSubstr("dog"));
}

TEST(SessionRequest, HoldsTheWholeModel) {
  const Model model = model_of(R"(g (float[batch, ?, 2] x) => (float[9] y, float[] z)
    <int8[2] w = {-1, 2}, float16[9] h> {
    [first] h = test.quantscope.Odd<i = 3, f = 0.5, s = "text", is = [1, 2], fs = [0.25],
                                    t = uint8[1] {200}, ss = ["a", "b"]>(x, , w)
    y = Cast<to = 1>(h)
    z = Neg(y)
  })");
  const Model copy = round_trip(model);
  EXPECT_EQ(copy.opsets, model.opsets);
  EXPECT_THAT(listing(copy.graph), ElementsAre("h = Odd(x, , w)", "y = Cast(h)", "z = Neg(y)"));
  EXPECT_THAT(copy.graph.outputs, ElementsAre("y", "z"));
  EXPECT_THAT(values_of(copy.graph, "w"), ElementsAre(-1, 2));
  EXPECT_EQ(copy.graph.types.at("x").shape, (Shape{kDynamic, kDynamic, 2}));
  EXPECT_THAT(copy.graph.types.at("x").size_names, ElementsAre("batch", "", ""));
  EXPECT_EQ(copy.graph.element_type("h"), ElementType::float16);
  EXPECT_EQ(copy.graph.types.at("y").shape, std::nullopt) << "a declared shape may be stale";

  const Node& node = copy.graph.nodes.at(0);
  EXPECT_EQ(node.name, "first");
  EXPECT_EQ(node.domain, "test.quantscope");
  EXPECT_EQ(node.get<int64_t>("i", 0), 3);
  EXPECT_EQ(node.get<float>("f", 0), 0.5);
  EXPECT_EQ(std::get<std::string>(node.attributes.at("s")), "text");
  EXPECT_THAT(std::get<std::vector<int64_t>>(node.attributes.at("is")), ElementsAre(1, 2));
  EXPECT_THAT(std::get<std::vector<float>>(node.attributes.at("fs")), ElementsAre(0.25));
  EXPECT_EQ(std::get<Tensor>(node.attributes.at("t")), Tensor::of<uint8_t>({1}, {200}));
  EXPECT_TRUE(node.attributes.at("ss") == model.graph.nodes.at(0).attributes.at("ss"));
}

TEST(SessionRequest, LendsLargeWeightsInsteadOfCopyingThem) {
  Model model = model_of("g () => (float[] y) <float w = {0}, float b = {1}> { y = Add(w, b) }");
  const Tensor large = Tensor::of({5000}, std::vector(5000, 3.0F));
  model.graph.constants["w"] = large;
  const SessionRequest request = session_request(model);
  ASSERT_THAT(request.weights, SizeIs(1));
  EXPECT_EQ(request.weights[0].name, "w");
  EXPECT_EQ(request.weights[0].tensor.data, large.raw().data);
  EXPECT_LT(request.model.size(), 1000U);
  EXPECT_EQ(round_trip(model).graph.constants, model.graph.constants);
}

TEST(SessionRequest, RaisesAnIrVersionThatWantsInitializersListedAsInputs) {
  const Model model = model_of(R"(<ir_version: 3, opset_import: ["": 7]>
    g (float x, float w = {2}) => (float y) { y = Mul(x, w) })");
  EXPECT_EQ(round_trip(model).ir_version, 4);
}

TEST(LoadTensor, ReadsOneTensorAndRefusesTheRest) {
  const auto load = [](std::string bytes) {
    return load_tensor(*file_in_memory(std::move(bytes)), "input.pb");
  };
  EXPECT_EQ(load(serialized_tensor("int16[2] {-1, 2}")), Tensor::of<int16_t>({2}, {-1, 2}));
  EXPECT_REFUSED(load(""), "input.pb", "not an ONNX TensorProto");
  EXPECT_REFUSED(load("plain text"), "input.pb", "not an ONNX TensorProto");
  EXPECT_REFUSED(load(serialized_tensor(R"(string[1] {"a"})")), "input.pb", "element type 8");
  EXPECT_REFUSED(load(serialized_tensor(R"(float[1] w = ["location": "w.bin"])")), "'w.bin'");
}

}  // namespace
}  // namespace quantscope
