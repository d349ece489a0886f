// A whole chunk at once is not how a language model is deployed. A token at a time, it reads its
// cache, a merged model takes its other branch, and a dynamic quantizer finds other scales.

#include "core/compare/generation.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/metrics/next_token.h"
#include "core/run/decoder.h"
#include "core/samples/data_file.h"
#include "core/samples/sample_order.h"
#include "core/samples/text/language.h"
#include "core/samples/text/token_inputs.h"
#include "core/stats/intervals.h"

namespace quantscope::compare {
namespace {

// Each step reads all weights, so these take about as long as ten whole chunks.
constexpr size_t kSteppedChunks = 4;
constexpr size_t kStepsPerChunk = 16;
constexpr size_t kContinuedTokens = 24;
constexpr size_t kLongestPrompt = 32;

using Tokens = std::vector<int64_t>;

/// What one side makes of the texts.
struct Generated {
  std::vector<std::vector<std::vector<float>>> logits;  ///< by chunk and step
  Tokens continuation;
};

std::span<const int64_t> prompt_of(const Tokens& chunk) {
  return std::span(chunk).first(std::min(chunk.size() / 2, kLongestPrompt));
}

Generated generate(const TokenDecoder& decoder, std::span<const Tokens> chunks,
                   const ModelConfig& config) {
  Generated result;
  for (const Tokens& chunk : decoder.has_cache() ? chunks : chunks.first(0)) {
    TokenDecoder::Sequence sequence(decoder);
    const size_t first = chunk.size() / 2;
    sequence.feed(std::span(chunk).first(first));
    auto& steps = result.logits.emplace_back();
    for (size_t at = first; at < std::min(first + kStepsPerChunk, chunk.size() - 1); ++at)
      steps.push_back(sequence.feed({&chunk[at], 1}));
  }
  TokenDecoder::Sequence sequence(decoder);
  Tokens& tokens = result.continuation;
  const size_t most = std::min(kContinuedTokens, chunks[0].size() - prompt_of(chunks[0]).size());
  while (tokens.size() < most &&
         (tokens.empty() || std::ranges::count(config.end_tokens, tokens.back()) == 0))
    tokens.push_back(top_token(
        sequence.feed(tokens.empty() ? prompt_of(chunks[0]) : std::span(tokens).last(1))));
  return result;
}

std::optional<Stepwise> compare_steps(const Generated& reference, const Generated& candidate) {
  MeanTally kl;
  MeanTally agreement;
  for (size_t chunk = 0; chunk < std::min(reference.logits.size(), candidate.logits.size());
       ++chunk) {
    const size_t steps = reference.logits[chunk].size();
    double sum = 0;
    double same = 0;
    for (size_t step = 0; step < steps; ++step) {
      const metrics::NextToken next(reference.logits[chunk][step], candidate.logits[chunk][step]);
      sum += next.kl;
      same += next.reference.top == next.candidate.top ? 1 : 0;
    }
    kl.add(sum, steps);
    agreement.add(same, steps);
  }
  if (kl.answers() == 0) return std::nullopt;
  const double share = agreement.mean().value_or(0);
  return Stepwise{kl.mean().value_or(0), kl.interval({0, INFINITY}), share,
                  wilson_interval(share, static_cast<double>(kl.answers())), kl.answers()};
}

void run_both(const Comparison& comparison, const Host& host, OutputResult& output,
              Analysis& analysis) {
  const Sample first = comparison.samples.load(0);
  std::vector<Tokens> chunks;
  for (const size_t index : spread_indices(comparison.samples.size(), kSteppedChunks))
    chunks.push_back(real_tokens(comparison.samples.load(index).inputs)[0]);
  std::erase_if(chunks, [](const Tokens& chunk) { return chunk.size() < 3; });
  if (chunks.empty()) return;
  const Language& language = *first.language;
  Generated reference;
  Generated candidate;
  const auto run = [&](const Model& model, const std::string& logits, const Simulator* simulator) {
    const RunOptions options{.fusion = comparison.fusion, .simulator = simulator};
    return generate({model, logits, language.config, options, host.runtime}, chunks,
                    language.config);
  };
  host.progress.report("Generating", 0, 0);
  run_together(host.workers, host.workers.count(),
               {[&] { reference = run(comparison.reference, output.name, nullptr); },
                [&] {
                  candidate =
                      run(comparison.candidate, output.candidate_name, comparison.simulator);
                }});
  output.language.stepwise = compare_steps(reference, candidate);
  const auto parting = std::ranges::mismatch(reference.continuation, candidate.continuation).in1;
  analysis.examples.push_back({kContinuation, first.name, language.text_of(prompt_of(chunks[0])),
                               language.text_of(reference.continuation),
                               language.text_of(candidate.continuation),
                               static_cast<double>(parting - reference.continuation.begin())});
}

}  // namespace

void add_generation(const Comparison& comparison, const Host& host, Analysis& analysis) {
  const auto output =
      std::ranges::find(analysis.outputs, Task::language_model, &OutputResult::task);
  if (output == analysis.outputs.end() || !output->language.perplexity ||
      !comparison.samples.load(0).language)
    return;
  const auto skip = [&](const std::string& why) {
    analysis.provenance.notes.push_back("The models were not run a token at a time: " + why + ".");
  };
  if (host.runtime.provider()) return skip("a provider would compile each length anew");
  if (!TokenDecoder::can_run(comparison.reference) || !TokenDecoder::can_run(comparison.candidate))
    return skip("their lengths are fixed, or they take more than tokens and caches");
  try {
    run_both(comparison, host, *output, analysis);
  } catch (const InputError& error) {
    analysis.warnings.push_back(std::string("Running a token at a time failed. ") + error.what());
  }
}

}  // namespace quantscope::compare
