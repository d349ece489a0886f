#include "core/dumps/match/rescaled_files.h"

#include <cmath>

#include "core/align/gain_fit.h"
#include "core/dumps/match/thresholds.h"
#include "core/stats/median.h"

namespace quantscope::dumps {
namespace {

enum class Outcome : uint8_t { unknown, refuted, confirmed };

bool has_few_per_channel(const Shape& shape, size_t axis) {
  return element_count(shape) < kFewestPerChannel * static_cast<size_t>(shape[axis]);
}

/// The share of the channels whose gain is not the median one.
double uneven_share(const ChannelGains& gains) {
  const std::vector<float>& values = gains.factors.values();
  if (values.empty()) return 0;
  const float median = median_of(values);
  const auto is_other = [&](float gain) {
    return std::abs(gain / median - 1) > align::kSameFactor;
  };
  return static_cast<double>(std::ranges::count_if(values, is_other)) /
         static_cast<double>(values.size());
}

std::optional<StepPair> fit_gains(Pairing& pairing, size_t step, StepPair pair,
                                  const Tensor& values) {
  // A fitted zero point and the gains depend on each other.
  const int rounds = pair.match.scale_source == ScaleSource::fitted ? 3 : 1;
  for (int round = 0; round < rounds; ++round) {
    const Reading& reading = pair.match.reading;
    const Tensor device = read_as(pairing.dumped(pair.match.file), reading).values;
    if (device.shape() != values.shape()) return std::nullopt;
    pair.gains = fit_channel_gains(
        values, device, pairing.channel_axes[step].value(),
        reading.encoding ? grid_of(device, *reading.encoding) : find_grid(device, {}));
    std::optional<Match> match =
        pairing.search.match(pair.match.file, {pairing.model[step], pair.gains->to_device(values)});
    if (!match) return std::nullopt;
    pair.match = std::move(*match);
  }
  return pair;
}

std::set<size_t> paired_readers(const Pairing& pairing, size_t step) {
  std::set<size_t> paired;
  std::set<size_t> open(pairing.model[step].readers.begin(), pairing.model[step].readers.end());
  while (!open.empty()) {
    const size_t reader = open.extract(open.begin()).value();
    if (pairing.pairs[reader]) {
      paired.insert(reader);
    } else {
      open.insert(pairing.model[reader].readers.begin(), pairing.model[reader].readers.end());
    }
  }
  return paired;
}

std::optional<Fit> fit_of_reader(Pairing& pairing, size_t reader,
                                 std::map<size_t, Tensor> exchanged) {
  const Tensor values =
      pairing.walk_to({reader}, std::move(exchanged)).finish(rounded_weights(pairing.rounding));
  if (!is_numeric(values.type())) return std::nullopt;
  const StepPair& pair = pairing.pairs[reader].value();
  if (pair.gains) {
    const std::optional<StepPair> rescaled = fit_gains(pairing, reader, pair, values);
    return rescaled ? std::optional(rescaled->match.fit) : std::nullopt;
  }
  const auto match = pairing.search.match(pair.match.file, {pairing.model[reader], values});
  return match ? std::optional(match->fit) : std::nullopt;
}

/// `later` has the outcomes of the steps after it.
Outcome test_gains(Pairing& pairing, size_t step, const std::map<size_t, Outcome>& later) {
  const Match& match = pairing.pairs[step].value().match;
  const Tensor as_it_is = read_as(pairing.dumped(match.file), match.reading).values;
  Outcome outcome = Outcome::unknown;
  for (const size_t reader : paired_readers(pairing, step)) {
    const std::optional<Fit> undone = fit_of_reader(pairing, reader, {});
    const std::optional<Fit> kept = fit_of_reader(pairing, reader, {{step, as_it_is}});
    if (!undone || !kept) continue;
    if (undone->is_clearly_better_than(*kept)) return Outcome::confirmed;
    if (kept->is_clearly_better_than(*undone)) {
      outcome = std::max(outcome, Outcome::refuted);
    } else if (const auto its = later.find(reader); its != later.end()) {
      // A pool or a depthwise layer passes gains on, so its own readers decide.
      outcome = std::max(outcome, its->second);
    }
  }
  return outcome;
}

}  // namespace

bool follows_gains(const Pairing& pairing, size_t step) {
  return std::ranges::any_of(pairing.walk_to({step}).sources(), [&](size_t source) {
    return pairing.pairs[source].value().gains.has_value();
  });
}

std::optional<StepPair> with_gains(Pairing& pairing, size_t step, const StepPair& pair,
                                   const Tensor& values) {
  const Step& it = pairing.model[step];
  const std::optional<size_t> axis = pairing.channel_axes[step];
  // A quantized model has the gains in its own weights, and nothing undoes those of an output.
  if (!axis || *axis >= values.rank() || !is_float(values.type()) || it.is_input() || it.encoding ||
      !it.outputs.empty() || pairing.without_gains.contains(step)) {
    return std::nullopt;
  }
  const Fit& plain = pair.match.fit;
  const bool is_likely = plain.far > 0 && follows_gains(pairing, step);
  const bool has_few = has_few_per_channel(values.shape(), *axis);
  if (!is_likely && plain.far < (has_few ? kUnexplainedToTryGainsOfFew : kUnexplainedToTryGains))
    return std::nullopt;

  std::optional<StepPair> rescaled = fit_gains(pairing, step, pair, values);
  if (!rescaled || rescaled->match.fit.misfit >
                       (is_likely ? kMisfitToKeepGains : kMisfitToAdoptGains) * plain.misfit)
    return std::nullopt;
  const Match& match = rescaled->match;
  const bool explains = has_few ? match.fit.far < kUnexplainedWithGains : match.is_convincing();
  const bool is_uneven = uneven_share(rescaled->gains.value()) > kLeastUnevenShare;
  return explains && (is_likely || is_uneven) ? rescaled : std::nullopt;
}

std::vector<size_t> unconfirmed_gains(Pairing& pairing) {
  std::map<size_t, Outcome> outcomes;
  for (size_t step = pairing.pairs.size(); step-- > 0;) {
    const std::optional<StepPair>& pair = pairing.pairs[step];
    if (pair && pair->gains) outcomes.emplace(step, test_gains(pairing, step, outcomes));
  }
  const bool device_rescales = std::ranges::any_of(
      outcomes, [](const auto& entry) { return entry.second == Outcome::confirmed; });
  std::vector<size_t> steps;
  for (const auto& [step, outcome] : outcomes) {
    // Where the dump ends, nothing shows a fault either.
    const bool is_excused = device_rescales || paired_readers(pairing, step).empty();
    if (outcome == Outcome::refuted || (outcome == Outcome::unknown && !is_excused))
      steps.push_back(step);
  }
  return steps;
}

}  // namespace quantscope::dumps
