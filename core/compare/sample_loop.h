#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/metrics/output_tally.h"
#include "core/samples/sample_order.h"

namespace quantscope::compare {

/// One sample's access to what all samples share. Each is let in after all earlier ones.
class Turn {
 public:
  /// Counts from 0.
  size_t number() const { return number_; }
  /// Calls `tally`, which has the row to itself. The rows of a sample must increase.
  void at_row(size_t row, const std::function<void()>& tally) const;
  /// Until the sample's next row, or else until its end, it has all shared state to itself.
  void await_earlier() const { order_.await_earlier(number_); }

 private:
  friend class SampleLoop;
  Turn(SampleOrder& order, size_t number, std::function<void(size_t row)> on_row)
      : order_(order), number_(number), on_row_(std::move(on_row)) {}

  SampleOrder& order_;
  size_t number_;
  std::function<void(size_t row)> on_row_;
};

/// A sample with both sides' outputs, decoded and without padding. They are empty if one is lost.
struct PairedOutputs {
  size_t index = 0;
  Sample sample;
  std::vector<Tensor> reference;
  std::vector<Tensor> candidate;
};

/// Two sides whose tensors are paired: two models, a model and a dump, or two dumps. It yields both
/// at once, as the layers of one side are also run on the tensors of the other.
struct TensorSource {
  size_t samples = 0;
  size_t threads = 1;
  /// If given, progress counts rows: a dump may have a single sample that takes minutes.
  size_t rows = 0;
  /// Tallies a sample's rows. Returns nothing if the sample is left out.
  std::function<std::optional<PairedOutputs>(const Turn&)> read;
  /// For the first sample that has outputs, unless the loop has a tally already.
  std::function<metrics::OutputTally(const PairedOutputs&)> start_outputs;
};

/// The loop of every comparison. It tallies the outputs, and checks the data.
class SampleLoop {
 public:
  /// Shards need their tally before any sample.
  explicit SampleLoop(std::optional<metrics::OutputTally> outputs = std::nullopt)
      : outputs_(std::move(outputs)) {}

  void run(const TensorSource& source, const Workers& workers, Progress& progress);
  bool has_outputs() const { return outputs_.has_value(); }
  /// As in LayerTable.
  void save(Packer& packer);
  void append_saved(Packer& packer);
  /// Once, after the last sample.
  void report(Analysis& analysis);

 private:
  struct Counts {
    uint64_t samples = 0;
    uint64_t with_nan = 0;
    std::string first_with_nan;

    void pack(Packer& packer) { packer(samples, with_nan, first_with_nan); }
    void append(const Counts& later);
  };

  std::optional<metrics::OutputTally> outputs_;
  Counts counts_;
};

}  // namespace quantscope::compare
