#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/dumps/match/code_fit.h"
#include "core/dumps/match/reading.h"
#include "core/dumps/match/stepped_model.h"
#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {

/// The part of a step's expected values by which its file is recognized.
struct Expected {
  Expected() = default;
  Expected(const Step& of, const Tensor& values);

  const Step* step = nullptr;
  Shape shape;
  std::vector<float> values;  ///< an excerpt; empty if the step could not be computed
  Extent extent;
  bool is_integer = false;
};

/// Where a reading's encoding comes from.
enum class ScaleSource : uint8_t { none, fitted, model, vendor, user };

/// A file, read in the way that brings it closest to what was expected.
struct Match {
  size_t file = 0;
  Reading reading;
  ScaleSource scale_source = ScaleSource::none;
  /// The vendor's or the model's, if the codes fit another one better.
  std::optional<Encoding> contradicted;
  ScaleSource contradicted_source = ScaleSource::none;
  /// The encoding that the codes fit, if it was then changed to suit their readers.
  std::optional<Encoding> first_fitted;
  Fit fit;
  double correlation = 0;
  /// In units, how far the file's extremes are from the expected ones. An excerpt misses those.
  double overshoot = 0;
  bool is_quantized = false;  ///< it holds codes, or floats that lie on a grid

  /// The fit's evidence, less what a free scale and zero point would find in any file.
  double evidence() const;
  /// Whether the values alone show that the file holds this tensor, or a very similar one.
  bool is_convincing() const;
  /// Reads the file with the contradicted encoding, and keeps the present one as that.
  void swap_encodings();
};

/// Looks through the files of one sample, of which it keeps only excerpts.
class DumpSearch {
 public:
  /// `given` has the user's line for a file, or null. All arguments must outlive the search.
  DumpSearch(const Dump& dump, const DumpSample& sample, std::vector<const MapEntry*> given);

  /// The types and layouts that give the file this shape. Those most common in the dump come first.
  std::vector<Reading> readings(size_t file, const Shape& shape) const;
  /// Nothing if the file has another size, or cannot be read.
  std::optional<Match> match(size_t file, const Expected& expected);
  /// The matches of the few files among `files` whose values rise and fall most as expected.
  std::vector<Match> likely(std::span<const size_t> files, const Expected& expected);
  /// For a file whose values are no guide: with a stated encoding, or one that suits the range.
  std::optional<Match> assume(size_t file, const Reading& reading, const Expected& expected);

  /// The encoding that a side file has under the file's name or the step's.
  std::optional<Encoding> listed(size_t file, const Step& step) const;

  /// Counts the type, the layout and the rounding of a certain pair.
  void learn(const Match& match);
  /// How many sure pairs had its type, plus how many had its layout.
  size_t format_count(const Reading& reading) const;
  /// Whether a sure pair had its type, and padding if it has some.
  bool is_usual(const Reading& reading) const;
  /// Whether the device has so far kept the model's scales.
  bool keeps_model_scales() const {
    return model_scales_kept_ >= kFewestKeptScales + kKeptScalesPerBroken * stated_scales_broken_;
  }
  /// Why the file could not be read, or empty.
  const std::string& failure(size_t file) const { return failures_[file]; }

 private:
  /// A file's elements at the places of an excerpt, under one reading.
  struct View {
    Reading reading;
    std::vector<float> numbers;
    ElementType code_type = ElementType::undefined;  ///< if the numbers are all whole
    Extent extent;                                   ///< of all elements
  };

  const std::vector<View>& views(size_t file, const Shape& shape);
  std::vector<std::pair<Encoding, ScaleSource>> stated(size_t file, const View& view,
                                                       const Step& step) const;
  Match as_numbers(size_t file, const View& view, const Expected& expected) const;
  Match as_codes(size_t file, const View& view, const Expected& expected) const;
  Match match_view(size_t file, const View& view, const Expected& expected) const;

  bool truncates() const { return truncation_votes_ > 0; }

  const DumpSample& sample_;
  std::vector<const MapEntry*> given_;
  ByName<Encoding> side_encodings_;  ///< by unmangled name
  std::map<Shape, std::map<size_t, std::vector<View>>> views_;
  size_t view_count_ = 0;
  std::vector<std::string> failures_;
  ByName<size_t> format_counts_;  ///< how often each type and each layout was found
  int truncation_votes_ = 0;
  int symmetry_votes_ = 0;
  size_t model_scales_kept_ = 0;
  size_t stated_scales_broken_ = 0;
};

/// The same values in the type of the other sign.
Encoding as_type(Encoding encoding, ElementType type);
/// Whether two encodings give any value much the same code, signed or not.
bool much_the_same(const Encoding& a, const Encoding& b);

}  // namespace quantscope::dumps
