#include "core/samples/arrays/array_source.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/base/strings.h"
#include "core/samples/arrays/raw_files.h"
#include "core/samples/arrays/raw_layout.h"
#include "core/samples/arrays/stored_array.h"
#include "core/samples/input_type.h"

namespace quantscope::inline samples {
namespace {

/// No size of a file limits their number.
constexpr int64_t kMostEmptySamples = 1'000'000;

/// How an array divides into samples.
struct Division {
  Shape sample_shape;
  int64_t samples = 1;
  int64_t spare_rows = 0;  ///< at the end, too few for a batch
};

Division divide(const Shape& array, const Shape& declared) {
  if (array.size() == declared.size() + 1) return {{array.begin() + 1, array.end()}, array[0]};
  Shape sample = array;
  if (array.size() + 1 == declared.size()) sample.insert(sample.begin(), 1);
  if (array.size() != declared.size() || array.empty()) return {sample};
  const int64_t batch = std::max<int64_t>(declared[0], 1);
  if (array[0] < batch) return {sample};
  sample[0] = batch;
  return {sample, array[0] / batch, array[0] % batch};
}

Division divide_or_refuse(const Shape& array, const DataFile& file, const InputSpec& input) {
  if (!input.shape) return {array};
  Division division = divide(array, *input.shape);
  const auto fits = [](int64_t size, int64_t declared) {
    return size == declared || declared == kDynamic;
  };
  if (!std::ranges::equal(division.sample_shape, *input.shape, fits)) {
    const bool is_transposed = std::ranges::is_permutation(division.sample_shape, *input.shape);
    throw InputError(array_title(file),
                     "its shape " + tensor::describe(array) + " does not fit " + describe(input),
                     is_transposed
                         ? "Transpose it: arrays are fed as they are"
                         : "Save it in the input's shape, with many samples along a first axis");
  }
  // A sample may be empty, as a cache is before the first token.
  if (division.samples == 0 || (!array.empty() && array[0] == 0) ||
      (division.samples > kMostEmptySamples && element_count(division.sample_shape) == 0)) {
    throw InputError(array_title(file), "the array is empty", "Save at least one sample");
  }
  return division;
}

class ArraySource final : public Source {
 public:
  ArraySource(SampleContext context, InputSpec input)
      : context_(std::move(context)), input_(std::move(input)) {}

  /// Returns the array's own type.
  ElementType append(const DataFile& file) {
    if (!parts_.empty() && spare_rows() > 0) {
      throw InputError(array_title(parts_.back().file),
                       "its rows do not make whole batches of " + describe(input_),
                       "Save whole batches in each file, or all rows in one");
    }
    StoredArray array = open_array(context_, file, input_);
    const ElementType type = array.header.type;
    parts_.push_back({file, divide_or_refuse(array.header.shape, file, input_), size_});
    size_ += parts_.back().division.samples;
    if (parts_.size() == 1 && size_ > 1) kept_ = {0, std::move(array)};
    return type;
  }

  int64_t spare_rows() const { return parts_.back().division.spare_rows; }

  size_t size() const override { return size_; }

  Tensor load(size_t index) const override {
    const Part& part = part_with(index);
    Tensor stored = array_of(part).read_part(index - part.first, part.division.sample_shape);
    if (is_in_other_order(part.file, input_)) stored = from_other_order(stored, input_);
    return to_input_type(stored, input_, array_title(part.file), "Save it in the input's type");
  }

  std::string name(size_t index) const override {
    const Part& part = part_with(index);
    return part.file.name + (part.division.samples > 1 ? subscript(index - part.first) : "");
  }

  std::vector<std::string> rows(size_t index) const override {
    const Part& part = part_with(index);
    const Shape& shape = part.division.sample_shape;
    const size_t batch = shape.size() > 1 ? shape[0] : 1;
    if (batch == 1 && part.division.samples == 1) return {part.file.path};
    std::vector<std::string> paths(batch);
    for (size_t row = 0; row < batch; ++row) {
      paths[row] = part.file.path + subscript((index - part.first) * batch + row);
    }
    return paths;
  }

 private:
  struct Part {
    DataFile file;
    Division division;
    size_t first;  ///< the index of its first sample
  };

  struct KeptArray {
    size_t first;
    StoredArray array;
  };

  static std::string subscript(size_t index) { return "[" + std::to_string(index) + "]"; }

  const Part& part_with(size_t index) const {
    return *std::prev(std::ranges::upper_bound(parts_, index, {}, &Part::first));
  }

  /// Opening may unpack a whole file, so the latest file of many samples stays open.
  StoredArray array_of(const Part& part) const {
    if (part.division.samples == 1) return open_array(context_, part.file, input_);
    const std::scoped_lock lock(mutex_);
    if (!kept_ || kept_->first != part.first) {
      kept_ = {part.first, open_array(context_, part.file, input_)};
    }
    return kept_->array;
  }

  SampleContext context_;
  InputSpec input_;
  std::vector<Part> parts_;
  size_t size_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<KeptArray> kept_;
};

}  // namespace

std::unique_ptr<Source> open_arrays(const SampleContext& context, const InputSpec& input,
                                    const GivenData& data, Remarks& remarks) {
  auto source = std::make_unique<ArraySource>(context, input);
  std::string treatment = "fed unchanged";
  for (const DataFile& file : with_raw_formats(context, input, data.files)) {
    const ElementType stored = source->append(file);
    const std::string type(name_of(input.type));
    if (stored != input.type) treatment = std::string(name_of(stored)) + " converted to " + type;
    if (file.kind() != FileKind::raw) continue;
    treatment = "read as raw " + (stored == input.type ? type : treatment);
    if (is_in_other_order(file, input)) {
      treatment += is_channels_last(input) ? ", from NCHW to NHWC (PATH:nhwc keeps the order)"
                                           : ", from NHWC to NCHW (PATH:nchw keeps the order)";
    }
  }
  const std::string subject = "Input '" + input.name + "'";
  remarks.notes.push_back(subject + ": " + data.counted_in_use(source->size(), 1, "sample") +
                          " from " + first_few(data.origins) + ", " + treatment + ".");
  if (source->spare_rows() > 0) {
    remarks.warnings.push_back(subject + " takes whole batches, which leaves out " +
                               counted(source->spare_rows(), "row") + ".");
  }
  return source;
}

}  // namespace quantscope::inline samples
