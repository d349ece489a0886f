// As llama.cpp's perplexity tool defines them, on the second half of each chunk, so that every
// scored token has context. With p the reference's distribution, q the candidate's and y the next
// token:
//
//   KL = mean(Σ p · ln(p / q))      perplexity = exp(mean(−ln q(y)))
//
// Each row of logits is reduced at once, and only a few sums of each chunk are kept.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/metrics/metric.h"
#include "core/metrics/next_token.h"
#include "core/samples/text/language.h"
#include "core/samples/text/token_inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::metrics {
namespace {

/// The percentiles come from a histogram whose bins are 1% wide.
constexpr double kBinsPerNat = 100;
constexpr double kSmallestKl = 1e-12;
constexpr size_t kTokensOfContext = 12;
/// So that a perplexity stays finite.
constexpr double kLargestSurprise = 100;

std::optional<Range> exponentiated(const std::optional<Range>& range) {
  return range ? std::optional(Range{std::exp(range->min), std::exp(range->max)}) : std::nullopt;
}

class TokenDivergence final : public Metric {
 public:
  TokenDivergence(Task own, size_t output) {
    task = own;
    outputs = {output};
  }

  void add(const Sample& sample, std::span<const Tensor> reference,
           std::span<const Tensor> candidate) override {
    if (reference[outputs[0]].shape() != candidate[outputs[0]].shape()) return;
    const Tensor expected = convert(reference[outputs[0]], ElementType::float32);
    const Tensor actual = convert(candidate[outputs[0]], ElementType::float32);
    const auto width = static_cast<size_t>(expected.shape().back());
    std::vector<std::vector<int64_t>> rows = real_tokens(sample.inputs);
    size_t positions = 0;
    for (const std::vector<int64_t>& row : rows) positions += row.size();
    // Some models have logits only for the last token, whose successor is not known.
    const bool has_all = positions * width == expected.size();
    if (!has_all) rows = {std::vector<int64_t>(expected.size() / std::max<size_t>(width, 1))};
    size_t start = 0;
    for (const std::vector<int64_t>& ids : rows) {
      const size_t size = ids.size() * width;
      add_chunk({sample, has_all ? std::span(ids) : std::span<const int64_t>(), ids.size(), width,
                 expected.values<float>().subspan(start, size),
                 actual.values<float>().subspan(start, size)});
      start += size;
    }
  }

  void report(OutputResult& output) const override {
    Metric::report(output);
    LanguageFigures& figures = output.language;
    figures.kl = kl_.mean();
    if (!figures.kl) return;
    figures.kl_interval = kl_.interval({0, INFINITY});
    figures.kl_tail = {percentile(0.99), percentile(0.999), largest_};
    if (reference_surprise_.answers() == 0) return;
    const auto exp_of = [](const MeanTally& tally) { return std::exp(tally.mean().value_or(0)); };
    figures.perplexity = {
        exp_of(reference_surprise_),
        exp_of(candidate_surprise_),
        exp_of(added_surprise_),
        exponentiated(reference_surprise_.interval({0, kLargestSurprise})),
        exponentiated(candidate_surprise_.interval({0, kLargestSurprise})),
        exponentiated(added_surprise_.interval({-kLargestSurprise, kLargestSurprise}))};
  }

  void save(Packer& packer) override {
    Metric::save(packer);
    pack_own(packer);
  }

  void append_saved(Packer& packer) override {
    Metric::append_saved(packer);
    TokenDivergence later(task, outputs[0]);
    later.pack_own(packer);
    kl_.append(later.kl_);
    reference_surprise_.append(later.reference_surprise_);
    candidate_surprise_.append(later.candidate_surprise_);
    added_surprise_.append(later.added_surprise_);
    for (const auto& [bin, count] : later.kl_bins_) kl_bins_[bin] += count;
    largest_ = std::max(largest_, later.largest_);
  }

 private:
  /// One row of a batch.
  struct Chunk {
    const Sample& sample;
    std::span<const int64_t> ids;  ///< empty if the logits are not one row for each token
    size_t length;
    size_t width;
    std::span<const float> reference;
    std::span<const float> candidate;
  };

  void pack_own(Packer& packer) {
    packer(kl_, reference_surprise_, candidate_surprise_, added_surprise_, kl_bins_, largest_);
  }

  void add_chunk(const Chunk& chunk) {
    const Sample& sample = chunk.sample;
    const bool is_masked = sample.language && sample.language->config.is_masked_model;
    const bool has_targets = chunk.ids.size() > 2 && !is_masked && !sample.prompt_length;
    const size_t first = has_targets ? chunk.length / 2 : sample.prompt_length.value_or(1) - 1;
    const size_t end = chunk.length - (has_targets ? 1 : 0);
    if (first >= end) return;
    double kl = 0;
    double reference_surprise = 0;
    double candidate_surprise = 0;
    Overlap tops{.either = end - first};
    for (size_t at = first; at < end; ++at) {
      const std::span<const float> expected =
          chunk.reference.subspan(at * chunk.width, chunk.width);
      const std::span<const float> actual = chunk.candidate.subspan(at * chunk.width, chunk.width);
      const NextToken next(expected, actual);
      kl += next.kl;
      tops.both += next.reference.top == next.candidate.top ? 1 : 0;
      ++kl_bins_[std::llround(kBinsPerNat * std::log(std::max(next.kl, kSmallestKl)))];
      largest_ = std::max(largest_, next.kl);
      if (has_targets) {
        reference_surprise += surprise(expected, next.reference, chunk.ids[at + 1]);
        candidate_surprise += surprise(actual, next.candidate, chunk.ids[at + 1]);
      }
      if (task == Task::language_model) note_token(chunk, at, next);
    }
    overlaps[0].both += tops.both;
    overlaps[0].either += tops.either;
    scores.add(tops.share(), tops.either);
    kl_.add(kl, tops.either);
    if (!has_targets) return;
    reference_surprise_.add(reference_surprise, tops.either);
    candidate_surprise_.add(candidate_surprise, tops.either);
    added_surprise_.add(candidate_surprise - reference_surprise, tops.either);
  }

  static double surprise(std::span<const float> logits, NextToken::Side side, int64_t token) {
    if (token < 0 || token >= std::ssize(logits)) return kLargestSurprise;
    const double nats = side.log_sum - logits[token];
    return nats < kLargestSurprise ? nats : kLargestSurprise;
  }

  void note_token(const Chunk& chunk, size_t at, const NextToken& next) {
    const Language* language = chunk.sample.language.get();
    if (!language || chunk.ids.empty() || next.kl == 0) return;
    const auto choice = [&](std::span<const float> logits, NextToken::Side side) {
      return std::format("{} at {}", language->name_of_token(side.top),
                         percent(std::exp(-surprise(logits.subspan(at * chunk.width, chunk.width),
                                                    side, side.top))));
    };
    keep({kNextToken, chunk.sample.name,
          language->text_of(chunk.ids.first(at + 1).last(std::min(at + 1, kTokensOfContext))),
          choice(chunk.reference, next.reference), choice(chunk.candidate, next.candidate),
          next.kl});
  }

  /// Between the two nearest tokens, as NumPy's default.
  double percentile(double share) const {
    const auto value_at = [&](uint64_t rank) {
      for (const auto& [bin, count] : kl_bins_) {
        if (rank < count)
          return std::min(std::exp(static_cast<double>(bin) / kBinsPerNat), largest_);
        rank -= count;
      }
      return largest_;
    };
    const double place = share * static_cast<double>(kl_.answers() - 1);
    const auto below = static_cast<uint64_t>(place);
    return std::lerp(value_at(below), value_at(below + 1), place - static_cast<double>(below));
  }

  MeanTally kl_;
  MeanTally reference_surprise_;
  MeanTally candidate_surprise_;
  MeanTally added_surprise_;
  std::map<int64_t, uint64_t> kl_bins_;
  double largest_ = 0;
};

Metrics for_logits(Task task, const TaskEvidence& evidence) {
  Metrics found;
  for (size_t i = 0; i < evidence.outputs.size() && evidence.takes_tokens; ++i) {
    const OutputSketch& output = evidence.outputs[i];
    const bool may_be_logits =
        is_float(output.tensor.type()) && output.tensor.rank() == 3 && output.op_type != "Softmax";
    if (may_be_logits &&
        (scores_the_vocabulary(output.name, output.tensor.shape(), evidence.vocabulary) ||
         (evidence.named && found.empty())))
      found.push_back(std::make_unique<TokenDivergence>(task, i));
  }
  return found;
}

}  // namespace

template <>
Metrics find_metrics<Task::language_model>(const TaskEvidence& evidence) {
  return for_logits(Task::language_model, evidence);
}

/// The decoder is fed the reference's transcript. The job adds the word error rate, as that takes
/// further runs.
template <>
Metrics find_metrics<Task::transcription>(const TaskEvidence& evidence) {
  return evidence.named ? for_logits(Task::transcription, evidence) : Metrics();
}

}  // namespace quantscope::metrics
