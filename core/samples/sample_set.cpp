#include "core/samples/sample_set.h"

#include <format>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "core/base/strings.h"
#include "core/io/archives/deflate.h"
#include "core/samples/inputs.h"
#include "core/samples/missing_values.h"
#include "core/samples/sample_order.h"
#include "core/tensor/layout.h"

namespace quantscope::inline samples {
namespace {

constexpr uint64_t kMostBytesKept = 128 << 20;
/// As many as a DataSplit sets aside at most.
constexpr size_t kMostChunksInOrder = 192;

/// Those that all inputs have alike, or else 1.
int64_t rows_of(const Sample& sample) {
  std::set<int64_t> sizes;
  for (const auto& [name, tensor] : sample.inputs) {
    sizes.insert(tensor.rank() > 0 && bits_of(tensor.type()) >= 8 ? tensor.shape()[0] : 1);
  }
  return sizes.size() == 1 ? std::max<int64_t>(*sizes.begin(), 1) : 1;
}

Sample row_of(Sample batch, std::optional<int64_t> row) {
  if (!row) return batch;
  for (auto& [name, tensor] : batch.inputs) {
    Shape shape = tensor.shape();
    shape[0] = 1;
    tensor = element_of(tensor, static_cast<size_t>(*row)).reshaped(shape);
  }
  batch.name += std::format("[{}]", *row);
  if (!batch.labels.empty()) batch.labels = {batch.labels.at(*row)};
  return batch;
}

class SetAsSamples final : public Samples {
 public:
  SetAsSamples(SampleSet set, const Samples& all) : set_(std::move(set)), all_(all) {}

  size_t size() const override { return set_.size(); }
  Sample load(size_t index) const override { return set_.load(index); }
  std::vector<std::string> notes() const override { return all_.notes(); }
  std::vector<std::string> warnings() const override { return all_.warnings(); }
  std::vector<std::string> random_inputs() const override { return all_.random_inputs(); }
  std::vector<std::string> image_inputs() const override { return all_.image_inputs(); }

 private:
  SampleSet set_;
  const Samples& all_;
};

}  // namespace

bool has_open_batch(std::span<const InputSpec> inputs) {
  return std::ranges::all_of(inputs, [](const InputSpec& input) {
    if (!input.shape || input.shape->size() < 2 || input.shape->front() != kDynamic) return false;
    // With three axes, the first may be a sequence's or an image's channels.
    return input.shape->size() != 3 ||
           lower_case(size_name(input, 0)).find("batch") != std::string::npos;
  });
}

/// Decoding an image again costs about as much as running a small model on it. But a single pass
/// keeps nothing, so that its memory does not grow with the number of samples.
class SampleSet::Cache {
 public:
  explicit Cache(uint64_t room) : room_(room) {}

  Sample get(const Entry& entry, const std::function<Sample()>& load) {
    std::unique_lock lock(mutex_);
    const auto [place, is_new] = asked_.try_emplace({entry.index, entry.row});
    std::optional<Sample>& kept = place->second;
    if (kept) return *kept;
    lock.unlock();
    Sample sample = load();
    uint64_t bytes = 0;
    for (const auto& [name, tensor] : sample.inputs) bytes += tensor.bytes().size();
    lock.lock();
    if (!is_new && !kept && bytes <= room_) {
      kept = sample;
      room_ -= bytes;
    }
    return sample;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<size_t, std::optional<int64_t>>, std::optional<Sample>> asked_;
  uint64_t room_;
};

SampleSet::SampleSet(const Samples& samples, size_t count, bool splits_batches, const Host& host)
    : samples_(samples),
      cache_(std::make_shared<Cache>(std::min(host.tensor_memory / 4, kMostBytesKept))) {
  SampleOrder order;
  order.run(host.workers, host.workers.count(), count, [&](size_t index) {
    const Sample batch = samples.load(index);
    const int64_t rows = splits_batches ? rows_of(batch) : 1;
    std::vector<Entry> entries;
    for (int64_t row = 0; row < rows; ++row) {
      Entry& entry = entries.emplace_back(index, rows > 1 ? std::optional(row) : std::nullopt, 0);
      const Sample sample = row_of(batch, entry.row);
      for (const auto& [name, tensor] : sample.inputs)
        entry.checksum = crc32(tensor.chars(), entry.checksum);
      entry.has_nan = holds_nan(sample);
      entry.is_chunk = sample.is_chunk;
    }
    order.enter(index, SampleOrder::kLastStep);
    entries_.insert(entries_.end(), entries.begin(), entries.end());
    host.progress.report("Reading the samples", index + 1, count);
  });
  std::ranges::stable_sort(entries_, {}, &Entry::checksum);
  // Copies of a sample must stay neighbours.
  if (!std::ranges::all_of(entries_, &Entry::is_chunk) ||
      std::ranges::adjacent_find(entries_, {}, &Entry::checksum) != entries_.end())
    return;
  const size_t in_order = std::min(count / 2, kMostChunksInOrder);
  std::ranges::stable_sort(entries_, {},
                           [&](const Entry& entry) { return std::min(entry.index, in_order); });
}

Sample SampleSet::load(size_t index) const {
  const Entry& entry = entries_[index];
  Sample sample = cache_->get(entry, [&] { return row_of(samples_.load(entry.index), entry.row); });
  if (convert_) sample.inputs = convert_(sample.inputs);
  return sample;
}

uint32_t SampleSet::checksum() const {
  uint32_t all = 0;
  for (const Entry& entry : entries_) all = crc32(std::to_string(entry.checksum), all);
  return all;
}

std::optional<std::string> SampleSet::one_with_nan() const {
  const auto found = std::ranges::find_if(entries_, &Entry::has_nan);
  if (found == entries_.end()) return std::nullopt;
  return load(static_cast<size_t>(found - entries_.begin())).name;
}

SampleSet SampleSet::part(size_t first, size_t end) const {
  SampleSet result = *this;
  const std::span<const Entry> entries = std::span(entries_).subspan(first, end - first);
  result.entries_.assign(entries.begin(), entries.end());
  return result;
}

SampleSet SampleSet::led_by(std::span<const size_t> origins) const {
  SampleSet result = *this;
  std::ranges::stable_partition(result.entries_, [&](const Entry& entry) {
    return std::ranges::count(origins, entry.index) > 0;
  });
  return result;
}

SampleSet SampleSet::converted(std::function<TensorMap(const TensorMap&)> convert) const {
  SampleSet result = *this;
  result.convert_ = std::move(convert);
  return result;
}

std::unique_ptr<Samples> SampleSet::as_samples() const {
  return std::make_unique<SetAsSamples>(*this, samples_);
}

}  // namespace quantscope::inline samples
