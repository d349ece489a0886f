#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/dumps/match/channel_gains.h"
#include "core/dumps/match/dump_map.h"
#include "core/dumps/match/dump_names.h"
#include "core/dumps/match/dump_search.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/match/walk.h"
#include "core/dumps/match/weight_rounding.h"

namespace quantscope::dumps {

/// A step's file, and what speaks for it.
struct StepPair {
  enum class Basis : uint8_t {
    map,   ///< the user's
    name,  ///< the vendor's table, or the file's own name
    values,
    readers,      ///< its values are wrong, but later layers' follow from them
    elimination,  ///< it is the last file of its size, for the last place of that size
  };

  Match match;
  Basis basis = Basis::values;
  std::optional<ChannelGains> gains;  ///< if the device rescales the channels on purpose
};

/// One sample's files and a model's steps, while they are being paired.
struct Pairing {
  /// Throws InputError if the map names a file or a tensor that does not exist.
  Pairing(const SteppedModel& stepped, const Dump& dump, const DumpMap& user_map);

  const DumpTensor& dumped(size_t file) const { return sample.tensors[file]; }
  void pair(size_t step, StepPair made);
  void unpair(size_t step);
  /// Those that may yet be paired by their values.
  std::vector<size_t> free_files() const;

  /// For a file that the map pairs. Throws InputError if its line does not fit.
  Match as_mapped(size_t file, const Expected& expected);
  /// Of a file that cannot be read as the map says.
  [[noreturn]] void refuse_line_of(size_t file, const Shape& shape) const;

  /// Of a paired step, without its gains.
  Tensor device_values(size_t step) const;
  /// To `targets` from the nearest paired steps. `exchanged` gives some steps other values.
  Walk walk_to(const std::vector<size_t>& targets, std::map<size_t, Tensor> exchanged = {}) const;
  /// What each target should hold on that walk.
  std::vector<Expected> predict(Walk walk, const std::vector<size_t>& targets) const;

  const SteppedModel& model;
  const DumpSample& sample;
  const DumpMap& map;

  // By file.
  std::vector<const MapEntry*> given;
  std::vector<NameClaim> claims;  ///< the map's, if it has a line for the file
  std::vector<std::optional<size_t>> step_of;

  DumpSearch search;
  TensorMap inputs;                                ///< what the device got, unless the dump tells
  std::vector<std::optional<StepPair>> pairs;      ///< by step
  WeightRounding rounding = WeightRounding::none;  ///< the device's, as far as it has shown

  // By step, once the inputs are known.
  std::vector<Shape> shapes;
  std::vector<std::optional<size_t>> channel_axes;

  std::set<size_t> without_gains;  ///< the steps at which gains have turned out to be a fault
};

}  // namespace quantscope::dumps
