#include "core/analysis/bundle.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>

#include "core/analysis/json.h"
#include "core/base/error.h"
#include "core/io/archives/zip.h"
#include "tests/core/analysis/example.h"

namespace quantscope {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Analysis read(const std::string& bytes) { return read_bundle(file_in_memory(bytes), "a.qscope"); }

std::string everything_in(const Analysis& analysis) { return to_json(analysis, JsonDetail::full); }

Analysis example_with_excerpts() {
  Analysis analysis = example_analysis();
  const Plane plane = {17, "cat.png", {1, 2, 4, 4}, 1, 1, 2, 2, {1, 2, 3, 4}, {1, 2, 3, 5}};
  analysis.layers[0].isolated_excerpts = {{plane}, {{17, {0, 1, 3, 2}, 4, 5}}};
  analysis.worst_samples[0].thumbnail = {2, 1, {255, 0, 0, 0, 0, 255}};
  return analysis;
}

/// The analysis's bundle, with `from` replaced by `to` in one of its files.
std::string edited(const std::string& file, const std::string& from, const std::string& to,
                   const Analysis& analysis = example_analysis()) {
  const auto zip = open_zip(file_in_memory(write_bundle(analysis)), "a.qscope");
  std::vector<NamedBytes> parts;
  for (const char* name :
       {"manifest.json", "analysis.json", "floats.npy", "counts.npy", "pixels.npy"}) {
    std::string bytes = read_all(*zip->open(name));
    if (name == file) bytes.replace(bytes.find(from), from.size(), to);
    parts.push_back({name, bytes});
  }
  return write_zip(parts);
}

/// A file beside this one. CTest runs in tests/ of the build folder, to which ccache makes
/// __FILE__ relative.
std::string stored(const char* name) {
  const auto path = ".." / std::filesystem::path(__FILE__).replace_filename(name);
  std::ostringstream bytes;
  EXPECT_TRUE(bytes << std::ifstream(path, std::ios::binary).rdbuf()) << path;
  return bytes.str();
}

void expect_refused(const std::string& bytes, const std::string& cause) {
  EXPECT_THAT([&] { read(bytes); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("a.qscope"), HasSubstr(cause))));
}

TEST(Bundle, KeepsTheWholeAnalysis) {
  const Analysis original = example_analysis();
  const Analysis copy = read(write_bundle(original));
  EXPECT_EQ(everything_in(copy), everything_in(original));
  EXPECT_EQ(write_bundle(copy), write_bundle(original));
}

TEST(Bundle, KeepsExcerptsAndThumbnails) {
  const Analysis copy = read(write_bundle(example_with_excerpts()));
  const Excerpts& excerpts = copy.layers[0].isolated_excerpts;
  EXPECT_THAT(excerpts.planes.at(0).candidate, ElementsAre(1, 2, 3, 5));
  EXPECT_THAT(excerpts.worst_elements.at(0).at, ElementsAre(0, 1, 3, 2));
  EXPECT_THAT(copy.worst_samples[0].thumbnail.value().rgb, ElementsAre(255, 0, 0, 0, 0, 255));
}

TEST(Bundle, RefusesExcerptsThatAViewWouldReadPastTheEndOf) {
  const auto with = [](const char* from, const char* to) {
    return edited("analysis.json", from, to, example_with_excerpts());
  };
  expect_refused(with(R"("channel":1)", R"("channel":2)"), "a channel does not exist");
  expect_refused(with(R"("row_step":2)", R"("row_step":1)"), "a plane has the wrong size");
  expect_refused(with(R"("row_step":2)", R"("row_step":0)"), "a plane has the wrong size");
  expect_refused(with(R"("height":1)", R"("height":2)"), "a picture has the wrong size");
}

TEST(Bundle, RoundsTheChannelsOfALargeModelAlone) {
  const auto stored_with = [](size_t count) {
    Analysis analysis = example_analysis();
    analysis.layers[0].distribution.channels = {.clipped = std::vector(count, 0.123456F),
                                                .error = {.sqnr_db = std::vector(count, 31.4159F),
                                                          .cosine = std::vector(count, 0.99987F),
                                                          .mse = std::vector(count, 2.71828F)}};
    return read(write_bundle(analysis)).layers[0].distribution.channels.value();
  };
  EXPECT_EQ(stored_with(20'000).error.mse[0], 2.71828F);
  const Channels large = stored_with(30'000);
  EXPECT_NE(large.error.mse[0], 2.71828F);
  EXPECT_NEAR(large.error.mse[0], 2.71828, 0.004 * 2.71828);
  EXPECT_NEAR(large.error.sqnr_db[0], 31.4159, 0.0005 * 31.4159);
  EXPECT_NEAR(1 - large.error.cosine[0], 0.00013, 0.005 * 0.00013);
  EXPECT_EQ(large.clipped[0], 0.123456F);
}

TEST(Bundle, KeepsAnEmptyAnalysis) {
  EXPECT_EQ(everything_in(read(write_bundle({}))), everything_in({}));
}

TEST(Bundle, KeepsWhatJsonCannot) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Analysis original = example_analysis();
  LayerResult& layer = original.layers[0];
  layer.tensor = std::string("caf\xE9\0!", 6);
  layer.accumulated.reference_range = {-kInfinity, kInfinity};
  layer.accumulated.mse = std::numeric_limits<double>::denorm_min();
  layer.accumulated.mean_shift = -0.0;
  layer.accumulated.elements = std::numeric_limits<uint64_t>::max();
  layer.distribution.clipped = std::nan("");
  layer.distribution.channels->clipped[0] = std::nanf("");

  const LayerResult copy = read(write_bundle(original)).layers[0];
  EXPECT_EQ(copy.tensor, layer.tensor);
  EXPECT_EQ(copy.accumulated, layer.accumulated);
  EXPECT_TRUE(std::signbit(copy.accumulated.mean_shift.value()));
  EXPECT_TRUE(std::isnan(copy.distribution.clipped.value()));
  EXPECT_TRUE(std::isnan(copy.distribution.channels->clipped[0]));
}

// Users keep bundles. If this fails, mend the reader; never write the stored file anew.
TEST(Bundle, OpensAStoredBundleOfVersion1) {
  EXPECT_EQ(everything_in(read(stored("version1.qscope"))), everything_in(example_analysis()));
}

TEST(Bundle, SkipsUnknownKeysAndDefaultsMissingOnes) {
  const Analysis analysis = read(edited("analysis.json", R"("warnings")", R"("from_the_future")"));
  EXPECT_TRUE(analysis.warnings.empty());
  EXPECT_EQ(analysis.layers.size(), 2);
}

TEST(Bundle, RefusesANewerVersion) {
  expect_refused(edited("manifest.json", R"("version":1)", R"("version":4)"), "newer Quantscope");
}

TEST(Bundle, RefusesOtherFiles) {
  expect_refused("", "not a Quantscope bundle");
  expect_refused("<!doctype html>", "not a Quantscope bundle");
  expect_refused(write_zip({{"x.npy", "x"}}), "not a Quantscope bundle");
  expect_refused(edited("manifest.json", "quantscope", "other"), "not a Quantscope bundle");
}

TEST(Bundle, SaysWhereItIsDamaged) {
  const auto with = [](const char* from, const char* to) {
    return edited("analysis.json", from, to);
  };
  expect_refused(with("{", "["), "analysis.json is not a JSON object");
  expect_refused(with(R"("verdict")", R"("x")"), "no verdict");
  expect_refused(with(R"("degraded")", R"("so-so")"), "at verdict.status, 'so-so' is unknown");
  expect_refused(with(R"("samples":200)", R"("samples":-1)"), "at samples, a number is out of");
  expect_refused(with(R"("mse":0.25)", R"("mse":"low")"), "at layers.accumulated.mse");
  expect_refused(with(R"("fusion":true)", R"("fusion":[])"), "at provenance.fusion");
  expect_refused(with(R"("counts":[0,3])", R"("counts":[0,99])"), "an array is cut short");
  expect_refused(with(R"("counts":[0,3])", R"("counts":[0,2])"), "bins differ in number");
  expect_refused(with(R"("reference_min":[0,2])", R"("reference_min":[0,1])"), "columns differ");
  expect_refused(with(R"("index":1)", R"("index":2)"), "a channel does not exist");
  expect_refused(with(R"("counts":[12,0])", R"("counts":[0,20])"), "arrays overlap");
  expect_refused(edited("floats.npy", "<f4", "<i4"), "floats.npy has the wrong type");
}

TEST(Bundle, NeverMisreadsACutOrFlippedFile) {
  const std::string whole = write_bundle(example_analysis());
  for (size_t at = 0; at < whole.size(); at += 29) {
    EXPECT_THROW(read(whole.substr(0, at)), InputError) << at;
    std::string flipped = whole;
    flipped[at] ^= 0x10;
    try {
      EXPECT_EQ(write_bundle(read(flipped)), whole) << at;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("a.qscope"));
    }
  }
}

}  // namespace
}  // namespace quantscope
