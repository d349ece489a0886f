#include "core/graph/onnx/onnx_file.h"
#include "core/tensor/convert.h"
#include "tests/support/expectations.h"
#include "tests/support/memory_files.h"
#include "tests/support/onnx_text.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

Model load_bytes(std::string bytes) {
  MemoryFiles files;
  files.add("m.onnx", std::move(bytes));
  return load_model(files, "m.onnx");
}

TEST(LoadModel, NamesWhatAFileIsInstead) {
  const std::pair<const char*, const char*> impostors[] = {
      {"", "it is empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"PK\3\4archive", "zip archive"},
      {"\x1f\x8b\x08", "gzip"},
      {"\x89HDF\r\n", "Keras"},
      {"GGUF\3", "GGUF"},
      {"....TFL3", "TensorFlow Lite"},
      {"....ORTM", ".ort format"},
      {"\x93NUMPY\1", "NumPy array"},
      {"\x89PNG\r\n", "PNG image"},
      {"\xff\xd8\xff\xe0", "JPEG image"},
      {"<!DOCTYPE html>", "web page"},
      {"abc", "it is not an ONNX model"}};
  for (const auto& impostor : impostors) {
    EXPECT_REFUSED(load_bytes(impostor.first), "m.onnx", impostor.second);
  }
}

TEST(LoadModel, RefusesAFolder) {
  MemoryFiles files;
  files.add("models/a.onnx", "");
  EXPECT_REFUSED(load_model(files, "models"), "models", "it is a folder");
}

TEST(LoadModel, RefusesAModelCutOffAnywhere) {
  const std::string whole = serialized_model(R"(<ir_version: 8, opset_import: ["": 13]>
    g (float x) => (float y) <float w = {2}> { y = Mul(x, w) })");
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_REFUSED(load_bytes(whole.substr(0, size)), "m.onnx", "truncated") << size;
  }
}

TEST(LoadModel, RefusesAFileTooLargeForProtobuf) {
  struct Zeros final : File, Files {
    uint64_t size() const override { return uint64_t{3} << 30; }
    void read(uint64_t, std::span<std::byte> into) const override {
      std::ranges::fill(into, std::byte{0});
    }
    PathKind kind(const std::string&) const override { return PathKind::file; }
    std::vector<std::string> list(const std::string&) const override { return {}; }
    std::shared_ptr<const File> open(const std::string&) const override {
      return std::make_shared<Zeros>();
    }
  };
  EXPECT_REFUSED(load_model(Zeros(), "m.onnx"), "over 2 GB", "external data");
}

TEST(LoadModel, RefusesAnInvalidGraph) {
  const auto with_nodes = [](const std::string& nodes) {
    return model_of("g (float x) => (float y) {" + nodes + "}");
  };
  EXPECT_REFUSED(with_nodes("a = Add(x, y) y = Neg(a)"), "model.onnx", "cycle");
  EXPECT_REFUSED(with_nodes("y = Add(x, ghost)"), "'ghost' is read, but no node");
  EXPECT_REFUSED(with_nodes("a = Neg(x)"), "'y' is read, but no node");
  EXPECT_REFUSED(with_nodes("y = Neg(x) y = Abs(x)"), "'y' is written twice");
  EXPECT_REFUSED(with_nodes("x = Neg(x) y = Abs(x)"), "'x' is written twice");
  EXPECT_REFUSED(with_nodes("y = Neg(x) = Abs(x)"), "Abs node has no output");
}

TEST(LoadModel, RefusesAFunctionThatCallsItself) {
  EXPECT_REFUSED(model_of(R"(
    <ir_version: 10, opset_import: ["": 21, "local": 1]>
    g (float x) => (float y) { y = local.Again(x) }
    <domain: "local", opset_import: ["local": 1]>
    Again (a) => (b) { b = local.Again(a) })"),
                 "model.onnx", "functions cannot be inlined");
}

TEST(LoadModel, RefusesADamagedTensor) {
  const auto with_weight = [](const std::string& weight) {
    return model_of("g () => (float[] w) <" + weight + "> {}");
  };
  EXPECT_REFUSED(with_weight("float[3] w = {1, 2}"), "'w' holds 8 bytes", "[3] needs 12");
  EXPECT_REFUSED(with_weight("float[-1] w = {1}"), "'w' has an impossible shape");
  EXPECT_REFUSED(with_weight("float[4294967296, 4294967296] w = {}"), "impossible shape");
}

class ExternalData : public testing::Test {
 protected:
  ExternalData() { disk.add("models/data/w.bin", "\1\2\3\4"); }

  /// The values of a weight of two bytes with these external data fields.
  std::vector<uint8_t> load(const std::string& fields) {
    disk.add(kPath, serialized_model("g () => (uint8[2] w) <uint8[2] w = [" + fields + "]> {}"));
    return to_vector<uint8_t>(load_model(disk, kPath).graph.constants.at("w"));
  }

  static constexpr const char* kPath = "models/m.onnx";
  MemoryFiles disk;
};

TEST_F(ExternalData, IsReadFromTheModelsFolder) {
  EXPECT_THAT(load(R"("location": "data/w.bin")"), ElementsAre(1, 2));
  EXPECT_THAT(load(R"("location": ".\\data\\w.bin", "offset": "2")"), ElementsAre(3, 4));
}

TEST_F(ExternalData, IsRefusedIfMissingOrShort) {
  EXPECT_REFUSED(load(R"("location": "w.bin")"), kPath, "'models/w.bin', which is missing");
  EXPECT_REFUSED(load(R"("location": "data/w.bin", "offset": "3")"), "models/data/w.bin",
                 "4 bytes, too few for the tensor 'w' of m.onnx");
}

TEST_F(ExternalData, IsRefusedAtAnOffsetThatIsNone) {
  EXPECT_REFUSED(load(R"("location": "data/w.bin", "offset": "-1")"), "the offset '-1'");
  EXPECT_REFUSED(load(R"("location": "data/w.bin", "offset": "two")"), "the offset 'two'");
}

TEST_F(ExternalData, IsRefusedOutsideTheModelsFolder) {
  for (const std::string location :
       {"", "/w.bin", "../w.bin", "data/../../w.bin", R"(..\\w.bin)"}) {
    EXPECT_REFUSED(load(R"("location": ")" + location + '"'), "not inside the model's folder")
        << location;
  }
}

TEST_F(ExternalData, IsListedOnceWhereverItIsNamed) {
  disk.add(kPath, serialized_model(R"(g (bool c) => (float y)
    <float a = ["location": "a.bin"], float b = ["location": "a.bin"], float inside = {1}> {
      y = If(c) <then_branch = t () => (float p) <float p = ["location": "b.bin"]> {},
                 else_branch = e () => (float q) { q = local.Get() }>
    }
    <domain: "local", opset_import: ["": 21]>
    Get () => (k) { k = Constant<value = float k = ["location": "c.bin"]>() })"));
  EXPECT_THAT(external_data_paths(disk, kPath),
              ElementsAre("models/a.bin", "models/b.bin", "models/c.bin"));
}

}  // namespace
}  // namespace quantscope
