// The cosine between the two sides' embeddings, after the mean over a text's real tokens. And the
// share of each embedding's nearest neighbours among the samples that the candidate finds too.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/metrics/metric.h"
#include "core/samples/text/language.h"
#include "core/samples/text/token_inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::metrics {
namespace {

constexpr size_t kNeighbours = 10;
/// The search takes time by the square of their number.
constexpr size_t kMostToSearch = 1000;
/// With fewer, the neighbours are most of all samples.
constexpr size_t kSamplesPerNeighbour = 4;

using Embedding = std::vector<float>;

double dot(const Embedding& a, const Embedding& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// Of length 1, or all zeros.
Embedding pooled(std::span<const float> tokens, size_t width) {
  Embedding sum(width);
  for (size_t i = 0; i < tokens.size(); ++i) sum[i % width] += tokens[i];
  const double length = std::sqrt(dot(sum, sum));
  for (float& value : sum) value = std::isnormal(length) ? static_cast<float>(value / length) : 0;
  return sum;
}

/// One for each row of the batch.
std::vector<Embedding> embeddings_in(const Tensor& output, const Sample& sample) {
  const std::vector<float> values = to_vector<float>(output);
  if (values.empty()) return {};
  const bool has_tokens = output.rank() == 3;
  const size_t width = has_tokens ? output.shape()[2] : values.size() / output.shape()[0];
  std::vector<size_t> lengths(output.shape()[0], has_tokens ? output.shape()[1] : 1);
  // Without their padding, the rows of a batch follow each other.
  if (const auto rows = real_tokens(sample.inputs); has_tokens && rows.size() > lengths.size()) {
    lengths.clear();
    for (const std::vector<int64_t>& row : rows) lengths.push_back(row.size());
  }
  const bool takes_first = sample.language && sample.language->config.pools_first_token;
  std::vector<Embedding> embeddings;
  std::span<const float> rest = values;
  for (const size_t length : lengths) {
    const std::span<const float> tokens = rest.first(std::min(length * width, rest.size()));
    if (!tokens.empty())
      embeddings.push_back(pooled(takes_first ? tokens.first(width) : tokens, width));
    rest = rest.subspan(tokens.size());
  }
  return embeddings;
}

/// The nearest first.
std::vector<size_t> neighbours_of(size_t query, const std::vector<Embedding>& all, size_t count) {
  std::vector<std::pair<double, size_t>> distances;
  for (size_t other = 0; other < all.size(); ++other) {
    if (other != query) distances.emplace_back(-dot(all[query], all[other]), other);
  }
  std::ranges::partial_sort(distances, distances.begin() + static_cast<ptrdiff_t>(count));
  std::vector<size_t> nearest(count);
  for (size_t i = 0; i < count; ++i) nearest[i] = distances[i].second;
  return nearest;
}

class PooledCosine final : public Metric {
 public:
  explicit PooledCosine(size_t output) {
    task = Task::embedding;
    outputs = {output};
  }

  void add(const Sample& sample, std::span<const Tensor> reference,
           std::span<const Tensor> candidate) override {
    if (reference[outputs[0]].shape() != candidate[outputs[0]].shape()) return;
    std::vector<Embedding> expected = embeddings_in(reference[outputs[0]], sample);
    std::vector<Embedding> actual = embeddings_in(candidate[outputs[0]], sample);
    for (size_t row = 0; row < expected.size(); ++row) {
      // From the distance, which keeps its digits where the cosine is nearly 1.
      double squares = 0;
      for (size_t i = 0; i < actual[row].size(); ++i)
        squares += std::pow(actual[row][i] - expected[row][i], 2);
      const bool is_lost = dot(actual[row], actual[row]) == 0 && squares > 0;
      cosines_.add(is_lost ? 0 : 1 - squares / 2, 1);
      remember(sample.name, sample.text, std::move(expected[row]), std::move(actual[row]));
    }
  }

  /// Searches the neighbours.
  void finish() override {
    const size_t count = std::min(kNeighbours, names_.size() / kSamplesPerNeighbour);
    const auto called = [&](size_t at) { return texts_[at].empty() ? names_[at] : texts_[at]; };
    for (size_t query = 0; count > 0 && query < names_.size(); ++query) {
      std::vector<size_t> lost = neighbours_of(query, reference_, count);
      std::vector<size_t> gained = neighbours_of(query, candidate_, count);
      const Overlap kept{
          std::erase_if(lost, [&](size_t each) { return std::erase(gained, each) > 0; }), count};
      overlaps[0].both += kept.both;
      overlaps[0].either += count;
      scores.add(kept.share());
      if (!lost.empty())
        keep({kNeighbour, names_[query], texts_[query], called(lost[0]), called(gained[0]),
              1 - kept.share()});
    }
  }

  void report(OutputResult& output) const override {
    Metric::report(output);
    output.language.pooled_cosine = cosines_.mean();
    output.language.pooled_cosine_interval = cosines_.interval({-1, 1});
  }

  void save(Packer& packer) override { packer(cosines_, names_, texts_, reference_, candidate_); }

  void append_saved(Packer& packer) override {
    PooledCosine later(outputs[0]);
    later.save(packer);
    cosines_.append(later.cosines_);
    const size_t count = later.names_.size();
    Packer::require(later.texts_.size() == count && later.reference_.size() == count &&
                    later.candidate_.size() == count);
    for (size_t i = 0; i < count; ++i)
      remember(later.names_[i], later.texts_[i], later.reference_[i], later.candidate_[i]);
  }

 private:
  void remember(const std::string& name, const std::string& text, Embedding reference,
                Embedding candidate) {
    const size_t width = reference_.empty() ? reference.size() : reference_[0].size();
    if (names_.size() == kMostToSearch || reference.size() != width || candidate.size() != width)
      return;
    names_.push_back(name);
    texts_.push_back(text);
    reference_.push_back(std::move(reference));
    candidate_.push_back(std::move(candidate));
  }

  MeanTally cosines_;
  // Of the samples that are searched.
  std::vector<std::string> names_;
  std::vector<std::string> texts_;
  std::vector<Embedding> reference_;
  std::vector<Embedding> candidate_;
};

}  // namespace

template <>
Metrics find_metrics<Task::embedding>(const TaskEvidence& evidence) {
  Metrics plain;
  Metrics possible;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    const OutputSketch& output = evidence.outputs[i];
    const Tensor& tensor = output.tensor;
    if (!is_float(tensor.type()) || tensor.rank() < 2 ||
        std::cmp_less_equal(tensor.size(), tensor.shape()[0]))
      continue;
    const bool is_called_so =
        tensor.rank() <= 3 && output.is_called({"last_hidden_state", "embed", "pooler"});
    if (is_called_so && (evidence.takes_tokens || evidence.named))
      plain.push_back(std::make_unique<PooledCosine>(i));
    if (evidence.named && possible.empty()) possible.push_back(std::make_unique<PooledCosine>(i));
  }
  return plain.empty() ? std::move(possible) : std::move(plain);
}

}  // namespace quantscope::metrics
