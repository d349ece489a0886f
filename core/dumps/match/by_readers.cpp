#include "core/dumps/match/by_readers.h"

#include "core/dumps/match/refine_encoding.h"
#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {
namespace {

std::vector<size_t> nearest_readers(const SteppedModel& model, size_t step) {
  std::set<size_t> open(model[step].readers.begin(), model[step].readers.end());
  std::vector<size_t> readers;
  while (!open.empty() && readers.size() < kMostReaders) {
    const size_t reader = open.extract(open.begin()).value();
    if (!readers.empty() && reader > readers[0] + kFurthestReader) break;
    open.insert(model[reader].readers.begin(), model[reader].readers.end());
    // A file that only has the same elements in another order confirms nothing.
    if (model[reader].rearranges()) continue;
    readers.push_back(reader);
  }
  return readers;
}

/// What follows from a hypothesis.
struct Support {
  struct ReaderMatch {
    size_t reader = 0;
    Match match;
  };

  /// A reader's likeliest file, if that is promising. No two have the same.
  std::vector<ReaderMatch> reader_matches;

  double best() const {
    double share = 0;
    for (const auto& [reader, match] : reader_matches) {
      if (match.is_convincing()) share = std::max(share, match.fit.explained);
    }
    return share;
  }

  bool is_tight() const {
    return reader_matches.size() > 1 && reader_matches[0].match.fit.is_tight() &&
           reader_matches[1].match.fit.is_tight();
  }

  /// Whether a file follows closely, under a scale that is stated too.
  bool is_proof() const {
    return std::ranges::any_of(reader_matches, [](const ReaderMatch& each) {
      const Match& match = each.match;
      return match.fit.is_tight() && match.evidence() > kEvidenceOfProof &&
             match.scale_source != ScaleSource::fitted;
    });
  }

  auto strength() const {
    double sum = 0;
    for (const auto& [reader, match] : reader_matches)
      sum += match.fit.explained + match.correlation / 10;
    return std::pair(best() > kConfirmingShare, sum);
  }
};

class Trial {
 public:
  Trial(Pairing& pairing, Hypothesis hypothesis)
      : pairing_(&pairing), hypothesis_(std::move(hypothesis)) {
    test();
  }

  const Hypothesis& hypothesis() const { return hypothesis_; }
  const Support& support() const { return support_; }

  void refine_scale() {
    Match& match = hypothesis_.match;
    if (match.scale_source != ScaleSource::fitted || support_.reader_matches.empty()) return;
    const Tensor codes = read().stored;
    std::vector<size_t> readers;
    for (const Support::ReaderMatch& reader_match : support_.reader_matches) {
      if (readers.size() < kReadersToRefineScale) readers.push_back(reader_match.reader);
    }
    const auto misfit = [&](const Encoding& encoding) {
      const std::vector<Expected> expected = predict(readers, dequantize(codes, encoding));
      double sum = 0;
      for (size_t i = 0; i < readers.size(); ++i) {
        const auto found =
            pairing_->search.match(support_.reader_matches[i].match.file, expected[i]);
        if (!found) return std::numeric_limits<double>::infinity();
        sum += found->fit.misfit;
      }
      return sum;
    };
    const Encoding refined = refine_encoding(match.reading.encoding.value(), misfit);
    if (support_.reader_matches[0].match.fit.is_tight() &&
        misfit(refined) > kMisfitToRefineTightFit * misfit(*match.reading.encoding))
      return;
    match.reading.encoding = refined;
    test();
  }

 private:
  DeviceTensor read() const {
    return read_as(pairing_->dumped(hypothesis_.match.file), hypothesis_.match.reading);
  }

  std::vector<Expected> predict(const std::vector<size_t>& readers, Tensor values) const {
    return pairing_->predict(pairing_->walk_to(readers, {{hypothesis_.step, std::move(values)}}),
                             readers);
  }

  void test() {
    support_ = {};
    const std::vector<size_t> readers = nearest_readers(pairing_->model, hypothesis_.step);
    const std::vector<Expected> expected = predict(readers, read().values);
    for (size_t i = 0; i < readers.size(); ++i) {
      std::vector<Match> matches = pairing_->search.likely(possible_files(readers[i]), expected[i]);
      const auto best = std::ranges::max_element(
          matches, {}, [](const Match& match) { return match.fit.explained; });
      if (best != matches.end() && is_support(readers[i], *best)) record(readers[i], *best);
    }
  }

  std::vector<size_t> possible_files(size_t reader) const {
    if (const std::optional<StepPair>& pair = pairing_->pairs[reader]) return {pair->match.file};
    std::vector<size_t> files = pairing_->free_files();
    for (size_t file = 0; file < pairing_->given.size(); ++file) {
      if (pairing_->given[file] && pairing_->claims[file].step == reader) files.push_back(file);
    }
    std::erase(files, hypothesis_.match.file);
    return files;
  }

  bool is_support(size_t reader, const Match& match) const {
    if (match.correlation < kPromisingCorrelation && !match.is_convincing()) return false;
    const std::optional<StepPair>& pair = pairing_->pairs[reader];
    return !pair || (!pair->match.fit.is_tight() &&
                     match.fit.misfit < kMisfitOfPairedReader * pair->match.fit.misfit);
  }

  void record(size_t reader, const Match& match) {
    std::vector<Support::ReaderMatch>& recorded = support_.reader_matches;
    const auto same =
        std::ranges::find(recorded, match.file, [](const auto& each) { return each.match.file; });
    if (same == recorded.end()) {
      recorded.push_back({reader, match});
    } else if (match.fit.explained > same->match.fit.explained) {
      *same = {reader, match};
    }
  }

  Pairing* pairing_;
  Hypothesis hypothesis_;
  Support support_;
};

}  // namespace

double support_for(Pairing& pairing, const Hypothesis& hypothesis) {
  return Trial(pairing, hypothesis).support().strength().second;
}

std::optional<Hypothesis> confirmed_by_readers(Pairing& pairing,
                                               const std::vector<Hypothesis>& hypotheses) {
  std::vector<Trial> trials;
  for (const bool is_stated : {true, false}) {
    for (const Hypothesis& hypothesis : hypotheses) {
      if (is_stated == (hypothesis.match.scale_source == ScaleSource::fitted) ||
          trials.size() == kMostHypotheses)
        continue;
      // Stop here: a fitted scale would always fit a little better than the right, stated one.
      if (trials.emplace_back(pairing, hypothesis).support().is_proof() && is_stated)
        return hypothesis;
    }
  }
  const auto strongest_first = [&] {
    std::ranges::stable_sort(trials, std::greater(),
                             [](const Trial& trial) { return trial.support().strength(); });
  };
  strongest_first();
  for (size_t i = 0; i < std::min(trials.size(), kMostRefinedHypotheses); ++i) {
    trials[i].refine_scale();
    if (trials[i].support().is_tight()) break;
  }
  strongest_first();
  if (trials.empty() || trials[0].support().best() <= kConfirmingShare) return std::nullopt;
  return trials[0].hypothesis();
}

}  // namespace quantscope::dumps
