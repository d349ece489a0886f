#include "core/io/archives/zip.h"
#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

using enum ElementType;

class Arrays : public SamplesFixture {
 protected:
  DataOptions with_array(const Tensor& array) {
    files.add("a.npy", write_npy(array));
    return {.data = {"a.npy"}};
  }

  DataOptions with_npz(const TensorMap& arrays) {
    std::vector<NamedBytes> entries;
    for (const auto& [key, array] : arrays) entries.push_back({key + ".npy", write_npy(array)});
    files.add("a.npz", write_zip(entries));
    return {.data = {"a.npz"}};
  }
};

TEST_F(Arrays, AnExtraAxisOrALongBatchHoldsManySamples) {
  for (const int64_t batch : {int64_t{1}, kDynamic}) {
    inputs = {input("x", {batch, 2})};
    for (const Shape& shape : {Shape{3, 2}, Shape{3, 1, 2}}) {
      const DataOptions options = with_array(counting(shape));
      EXPECT_THAT(names(options), ElementsAre("a.npy[0]", "a.npy[1]", "a.npy[2]"));
      EXPECT_EQ(tensor(options, 2), Tensor::of<float>({1, 2}, {4, 5}));
    }
  }
}

TEST_F(Arrays, OneSampleMayLackTheBatchAxis) {
  inputs = {input("x", {1, 2})};
  EXPECT_THAT(names(with_array(counting({2}))), ElementsAre("a.npy"));
  EXPECT_EQ(tensor(with_array(counting({2}))), counting({1, 2}));
}

TEST_F(Arrays, RowsAreGroupedIntoTheBatch) {
  inputs = {input("x", {kDynamic, 1})};
  DataOptions options = with_array(counting({5, 1}));
  options.input_shape = "x:2,1";
  EXPECT_EQ(open(options)->size(), 2);
  EXPECT_THAT(values(options, 1), ElementsAre(2, 3));
  EXPECT_THAT(warnings(options), HasSubstr("leaves out 1 row"));
  options.data.emplace_back("a.npy");
  EXPECT_REFUSED(open(options), "a.npy", "whole batches");
}

TEST_F(Arrays, AFolderMayMixShapesAndCounts) {
  inputs = {input("x", {1, kDynamic})};
  files.add("d/a.npy", write_npy(counting({2, 3})));
  files.add("d/b.pb", write_npy(counting({1, 5})));
  files.add("d/c.npy", write_npy(counting({2, 1})));
  const auto samples = open({.data = {"d"}});
  EXPECT_EQ(samples->size(), 5);
  EXPECT_EQ(samples->load(4).inputs.at("x"), Tensor::of<float>({1, 1}, {1}));
  EXPECT_EQ(samples->load(2).inputs.at("x"), counting({1, 5}));
  EXPECT_EQ(samples->load(1).inputs.at("x"), Tensor::of<float>({1, 3}, {3, 4, 5}));
}

TEST_F(Arrays, ALargeFileIsReadOneSampleAtATime) {
  /// A header that promises 8 GB; byte i of the elements is i / 2^30.
  class Large final : public File, public Files {
   public:
    uint64_t size() const override { return header_.size() + (uint64_t{8} << 30); }
    void read(uint64_t offset, std::span<std::byte> into) const override {
      ASSERT_LE(into.size(), 1024);
      for (std::byte& byte : into) {
        byte =
            std::byte(offset < header_.size() ? header_[offset] : (offset - header_.size()) >> 30);
        ++offset;
      }
    }
    PathKind kind(const std::string& /*path*/) const override { return PathKind::file; }
    std::vector<std::string> list(const std::string& /*folder*/) const override { return {}; }
    std::shared_ptr<const File> open(const std::string& /*path*/) const override {
      return std::make_shared<Large>();
    }

   private:
    std::string header_ = from_hex("934e554d505901004200") +
                          "{'descr': '|u1', 'fortran_order': False, 'shape': (8388608, 1024)}";
  };
  const Large large;
  const auto samples = open_samples({large}, {input("x", {1, 1024}, uint8)}, {.data = {"x.npy"}});
  EXPECT_EQ(samples->size(), 8388608);
  EXPECT_THAT(to_vector<int32_t>(samples->load(8388607).inputs.at("x")), testing::Each(7));
}

TEST_F(Arrays, ConvertOnlyWhereNoValueChanges) {
  inputs = {input("x", {1})};
  EXPECT_EQ(tensor(with_array(Tensor::of<double>({1}, {0.1}))), Tensor::of<float>({1}, {0.1F}));
  inputs[0].type = int64;
  EXPECT_EQ(tensor(with_array(Tensor::of<float>({1}, {3}))), Tensor::of<int64_t>({1}, {3}));
  EXPECT_REFUSED(tensor(with_array(Tensor::of<float>({1}, {0.5}))), "a.npy: the value 0.5");
  inputs[0].type = uint8;
  EXPECT_REFUSED(tensor(with_array(Tensor::of<int8_t>({1}, {-1}))), "the value -1");
  inputs[0].type = float16;
  EXPECT_REFUSED(tensor(with_array(Tensor::of<float>({1}, {70000}))), "the value 70000");
  inputs[0].type = boolean;
  EXPECT_REFUSED(tensor(with_array(Tensor::of<int32_t>({1}, {2}))), "the value 2");
}

TEST_F(Arrays, AShapeThatDoesNotFitIsRefused) {
  inputs = {input("x", {1, 3, 4, 4})};
  EXPECT_REFUSED(open(with_array(counting({1, 3, 4, 5}))), "a.npy", "[1, 3, 4, 5]", "[1, 3, 4, 4]");
  EXPECT_REFUSED(open(with_array(counting({2, 4, 4, 3}))), "Transpose it");
  EXPECT_REFUSED(open(with_array(counting({0, 1, 3, 4, 4}))), "empty");
}

TEST_F(Arrays, NpzKeysNameTheInputs) {
  inputs = {input("x", {1, 2}), input("y", {}, int64)};
  inputs[1].alias = "rate";
  const DataOptions options = with_npz(
      {{"x", counting({3, 2})}, {"rate", Tensor::of<int64_t>({}, {7})}, {"extra", counting({1})}});
  EXPECT_THAT(values(options, 2), ElementsAre(4, 5));
  EXPECT_THAT(values(options, 2, "y"), ElementsAre(7));
  EXPECT_THAT(notes(options), HasSubstr("feed no input: extra"));
  EXPECT_THAT(values({.data = {"a.npz", "y=9"}}, 0, "y"), ElementsAre(9));
  EXPECT_REFUSED(open(with_npz({{"a", counting({1})}, {"b", counting({1})}})), "(a, b)",
                 "'x', 'y'");
}

TEST_F(Arrays, TheOnlyArrayOfAnNpzNeedsNoName) {
  inputs = {input("x", {1, 2})};
  EXPECT_EQ(tensor(with_npz({{"arr_0", counting({1, 2})}})), counting({1, 2}));
}

TEST_F(Arrays, RawFilesTakeTheInputsTypeAndShape) {
  files.add("a.bin", from_hex("0100020003000400"));
  inputs = {input("x", {kDynamic, 2}, int16)};
  EXPECT_EQ(tensor({.data = {"a.bin"}}, 1), Tensor::of<int16_t>({1, 2}, {3, 4}));
  inputs = {input("x", {kDynamic, kDynamic}, int16)};
  EXPECT_EQ(tensor({.data = {"a.bin"}}), Tensor::of<int16_t>({1, 4}, {1, 2, 3, 4}));
  inputs = {input("x", {1, 3}, int16)};
  EXPECT_REFUSED(open({.data = {"a.bin"}}), "a.bin: its 8 bytes");
  inputs = {input("x", {1, kDynamic, kDynamic}, int16)};
  EXPECT_REFUSED(open({.data = {"a.bin"}}), "--input-shape");
}

TEST_F(Arrays, InputsMustAgreeOnTheNumberOfSamples) {
  inputs = {input("x", {1, 1}), input("y", {1, 1})};
  EXPECT_REFUSED(open(with_npz({{"x", counting({2, 1})}, {"y", counting({3, 1})}})),
                 "'y' has 3 samples, but input 'x' has 2");
}

TEST_F(Arrays, SamplesFlagKeepsTheFirst) {
  inputs = {input("x", {1, 1})};
  const std::vector<std::string> data = with_array(counting({3, 1})).data;
  EXPECT_THAT(names({.data = data, .samples = 2}), ElementsAre("a.npy[0]", "a.npy[1]"));
  EXPECT_EQ(open({.data = data, .samples = 9})->size(), 3);
  EXPECT_THAT(warnings({.data = data, .samples = 9}), HasSubstr("3 samples"));
  EXPECT_THAT(warnings({.data = data, .seed = 1}), HasSubstr("--seed has no effect"));
  EXPECT_REFUSED(open({.data = data, .samples = 0}), "--samples 0");
}

}  // namespace
}  // namespace quantscope
