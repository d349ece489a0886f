#include "tests/core/samples/samples_fixture.h"

namespace quantscope {
namespace {

constexpr std::string_view kJpegToRgb =
    "csc_switch: true input_bias_1: 128 input_bias_2: 128 matrix_r0c0: 256 matrix_r0c2: 359 "
    "matrix_r1c0: 256 matrix_r1c1: -88 matrix_r1c2: -183 matrix_r2c0: 256 matrix_r2c1: 454 ";

class AippFile : public SamplesFixture {
 protected:
  AippFile() {
    inputs = {input("x", {1, 3, 1, 2})};
    files.add("two.bmp", bmp(2, {{10, 20, 30}, {40, 50, 60}}));
  }

  void write(std::string_view keys, const std::string& format = "RGB888_U8") {
    files.add("a.cfg", "aipp_op {\naipp_mode: static\ninput_format: " + format + "\n" +
                           std::string(keys) + "\n}");
  }
  std::unique_ptr<Samples> candidate() { return open(options, "candidate"); }
  std::vector<float> fed(const std::string& name = "x") {
    return to_vector<float>(candidate()->load(0).inputs.at(name));
  }

  DataOptions options = {.data = {"two.bmp"}, .aipp = "a.cfg"};
};

TEST_F(AippFile, ReplacesTheFlagsOnTheCandidateAlone) {
  write("mean_chn_0: 8 min_chn_0: 1.5 var_reci_chn_0: 2 var_reci_chn_2: 0.5f");
  options.mean = {"10"};
  options.color = {"bgr"};
  EXPECT_TRUE(differs_by_side(options));
  EXPECT_THAT(fed(), ElementsAre(1, 61, 20, 50, 15, 30));
  EXPECT_THAT(values(options), ElementsAre(20, 50, 10, 40, 0, 30));
  options.mean = {"candidate:10"};
  EXPECT_REFUSED(candidate(), "--mean candidate:10: has no effect: --aipp overrides it");
}

TEST_F(AippFile, RoundsToFloat16) {
  write("var_reci_chn_0: 0.01");
  EXPECT_EQ(fed()[0], 0.0999755859375F);
}

TEST_F(AippFile, NormalizesAfterTheSwap) {
  write("rbuv_swap_switch: true mean_chn_0: 30");
  EXPECT_THAT(fed(), ElementsAre(0, 30, 20, 50, 10, 40));
  options.color = {"candidate:bgr"};
  EXPECT_THAT(fed(), ElementsAre(-20, 10, 20, 50, 30, 60));
}

TEST_F(AippFile, CropsAndThenPads) {
  write(
      "src_image_size_w: 2 src_image_size_h: 1 crop: true load_start_pos_w: 1 crop_size_w: 1 "
      "crop_size_h: 1 padding: true left_padding_size: 1 bottom_padding_size: 1 padding_value: -1 "
      "mean_chn_0: 5");
  inputs = {input("x", {1, 2, 2, 3})};
  EXPECT_THAT(fed(), ElementsAre(-1, -1, -1, 35, 50, 60, -1, -1, -1, -1, -1, -1));
  EXPECT_THAT(join(candidate()->notes()),
              testing::AllOf(HasSubstr("crop of 1x1 at 1,0"), HasSubstr("Unconfirmed")));
}

TEST_F(AippFile, Yuv420SharesTheColourOfABlock) {
  // Red is Y 76 and blue is Y 29; their mean has U 170 and V 181.
  files.add("two.bmp", bmp(2, {{255, 0, 0}, {0, 0, 255}}));
  write("", "YUV420SP_U8");
  EXPECT_THAT(fed(), ElementsAre(76, 29, 170, 170, 181, 181));
  write("rbuv_swap_switch: true", "1");
  EXPECT_THAT(fed(), ElementsAre(76, 29, 181, 181, 170, 170));
  write(kJpegToRgb, "YUV420SP_U8");
  EXPECT_THAT(fed(), ElementsAre(150, 103, 23, 0, 150, 103));
}

TEST_F(AippFile, AGreyInputGetsTheFirstChannel) {
  inputs = {input("x", {1, 1, 1, 2})};
  write("csc_switch: true matrix_r0c0: 128 matrix_r0c2: 64 output_bias_0: 16");
  EXPECT_THAT(fed(), ElementsAre(28, 51));
  write("", "YUV400_U8");
  EXPECT_THAT(fed(), ElementsAre(18, 48));
}

TEST_F(AippFile, EachBlockHasItsInputAndEachRowItsImage) {
  inputs = {input("x", {2, 3, 1, 1}), input("y:0", {3, 1, 1}), input("z", {1, 3, 1, 1})};
  files.add("1.bmp", grey_dot(1));
  files.add("9.bmp", grey_dot(9));
  files.add("a.cfg",
            "# two of three\naipp_op{aipp_mode:static,input_format:RGB888_U8;mean_chn_0:1}#x\r\n"
            "aipp_op: { aipp_mode: static input_format: XRGB8888_U8 ax_swap_switch: true\n"
            "related_input_name: \"y:0\" mean_chn_1: 2 }");
  options.data = {"x=1.bmp", "x=9.bmp", "y:0=9.bmp", "z=9.bmp"};
  options.mean = {"9"};
  EXPECT_THAT(fed("x"), ElementsAre(0, 1, 1, 8, 9, 9));
  EXPECT_THAT(fed("y:0"), ElementsAre(9, 7, 9));
  EXPECT_THAT(fed("z"), ElementsAre(0, 0, 0));
}

TEST_F(AippFile, WarnsOfKeysWhoseStepIsOff) {
  write("matrix_r0c0: 256 crop_size_w: 1 load_start_pos_h: 0 support_rotation: false");
  EXPECT_THAT(fed(), ElementsAre(10, 40, 20, 50, 30, 60));
  EXPECT_THAT(candidate()->warnings(), ElementsAre(HasSubstr("off: crop_size_w, matrix_r0c0.")));
}

TEST_F(AippFile, WarnsThatItsFramesAreNotAVideos) {
  write(kJpegToRgb, "YUV420SP_U8");
  EXPECT_THAT(candidate()->warnings(), ElementsAre());
  write("csc_switch: true matrix_r0c0: 298 input_bias_0: 16", "YUV420SP_U8");
  EXPECT_THAT(candidate()->warnings(), ElementsAre(HasSubstr("narrow-range")));
}

TEST_F(AippFile, RefusesKeysThatItCannotFollow) {
  for (const auto& [keys, cause] : std::vector<std::pair<const char*, const char*>>{
           {"mean_chn0: 1", "line 4: AIPP has no key 'mean_chn0'"},
           {"mean_chn_0: 0.5", "mean_chn_0 is '0.5'"},
           {"min_chn_0: 1,5", "'}' is out of place"},
           {"crop { on: true }", "crop is a block"},
           {"var_reci_chn_0: 1e9", "float16"},
           {"crop: yes", "true or false"},
           {"crop: true crop: false", "given twice"},
           {"resize: true", "resize cannot be emulated"},
           {"input_edge_idx: 0", "input_edge_idx cannot be emulated"},
           {"ax_swap_switch: true", "ax_swap_switch cannot be emulated"},
           {"src_image_size_w: 3", "a width of 3, which does not fit input 'x'"},
           {"src_image_size_w: 99999999999", "from 0 to 8192"},
           {"padding: true top_padding_size: 1", "a height of 2"},
           {"crop: true", "the crop does not lie within"},
           {"crop: true src_image_size_w: 2 load_start_pos_w: 1", "the crop does not lie within"},
           {"related_input_rank: 1", "the model has 1 input"},
           {"related_input_name: 'q'", "'q'"},
           {"} aipp_op { aipp_mode: static input_format: 3", "two blocks are for input 'x'"}}) {
    write(keys);
    EXPECT_REFUSED(candidate(), "a.cfg", cause);
  }
}

TEST_F(AippFile, RefusesOtherFiles) {
  for (const auto& [text, cause] : std::vector<std::pair<const char*, const char*>>{
           {"", "it has no aipp_op block"},
           {"aipp_op { aipp_mode : \"stat", "it ends too early"},
           {"<xml>", "line 1: '<' is out of place"},
           {"layer { name: 1 }", "line 1: unexpected 'layer'"},
           {"aipp_op { aipp_mode: dynamic max_src_image_size: 9 }", "dynamic AIPP"},
           {"aipp_op { }", "no aipp_mode"},
           {"aipp_op { aipp_mode: static }", "no input_format"},
           {"aipp_op { aipp_mode: static input_format: RAW10 }", "RAW10 cannot be emulated"},
           {"aipp_op { aipp_mode: static input_format: YUV400_U8 }", "do not fit input 'x'"}}) {
    files.add("a.cfg", text);
    EXPECT_REFUSED(candidate(), "a.cfg", cause);
  }
}

TEST_F(AippFile, NeedsImagesOnEitherSide) {
  write("");
  EXPECT_REFUSED(open({.aipp = "a.cfg"}), "--aipp a.cfg: input 'x' gets no images");
  files.add("x.npy", write_npy(counting({1, 3, 1, 2})));
  options.data = {"x.npy"};
  EXPECT_REFUSED(candidate(), "gets no images");
}

}  // namespace
}  // namespace quantscope
