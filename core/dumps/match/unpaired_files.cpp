#include "core/dumps/match/unpaired_files.h"

#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/match/by_place.h"

namespace quantscope::dumps {
namespace {

std::string reason_unpaired(const Pairing& pairing, const DumpWalk& walk,
                            const std::vector<Expected>& reference_run, size_t file) {
  if (pairing.given[file]) return "the map leaves it unpaired";
  if (!pairing.search.failure(file).empty()) return pairing.search.failure(file);
  const std::optional<size_t> named = pairing.claims[file].step;
  const std::optional<BestFit>& best_fit = walk.best_fit(file);
  if (best_fit && best_fit->tied_file) {
    return std::format("it is ambiguous: it and '{}' fit '{}' equally well",
                       pairing.dumped(*best_fit->tied_file).path,
                       pairing.model[best_fit->step].tensor);
  }
  if (const std::optional<size_t> step = best_fit ? best_fit->step : named) {
    const std::string& tensor = pairing.model[*step].tensor;
    const std::string_view how =
        best_fit ? "its values are like those of" : "its name is like that of";
    if (const std::optional<StepPair>& pair = pairing.pairs[*step]) {
      if (best_fit && best_fit->fit.is_tight()) {
        return std::format("it repeats '{}', for which '{}' is used", tensor,
                           pairing.dumped(pair->match.file).path);
      }
      return std::format("{} '{}', which '{}' fits better", how, tensor,
                         pairing.dumped(pair->match.file).path);
    }
    if (!best_fit && pairing.search.readings(file, reference_run[*step].shape).empty()) {
      return std::format("{} '{}', but its size is not that of {}", how, tensor,
                         tensor::describe(reference_run[*step].shape));
    }
    return std::format("it is ambiguous: {} '{}', but not enough to be sure", how, tensor);
  }
  std::set<Shape> shapes;
  for (const Expected& expected : reference_run) shapes.insert(expected.shape);
  const auto has_size = [&](const Shape& shape) {
    return !pairing.search.readings(file, shape).empty();
  };
  return std::ranges::any_of(shapes, has_size)
             ? "neither its name nor its values show which tensor of its size it is"
             : "the model has no tensor of its size";
}

/// Whether the file has the size of a layer without one, and nothing else explains it.
bool is_unexplained(const Pairing& pairing, const DumpWalk& walk,
                    const std::vector<Expected>& reference_run, size_t file) {
  if (pairing.given[file] || walk.best_fit(file) || walk.names().are_true() ||
      !pairing.search.failure(file).empty()) {
    return false;
  }
  for (size_t step = 0; step < reference_run.size(); ++step) {
    if (pairing.pairs[step] || pairing.model[step].tail != step || pairing.model[step].rearranges())
      continue;
    const std::vector<Reading> readings = pairing.search.readings(file, reference_run[step].shape);
    if (!readings.empty() && pairing.search.is_usual(readings[0])) return true;
  }
  return false;
}

/// The step that its values, or else its name, point to.
std::optional<size_t> step_meant(const Pairing& pairing, const DumpWalk& walk, size_t file) {
  if (const std::optional<BestFit>& best_fit = walk.best_fit(file)) return best_fit->step;
  return walk.names().is_trusted(file) ? pairing.claims[file].step : std::nullopt;
}

/// Whether the file is unreadable, or may be that of a layer which has none.
bool leaves_layer_unchecked(const Pairing& pairing, const DumpWalk& walk,
                            const std::vector<Expected>& reference_run,
                            std::span<const size_t> lacking, size_t file) {
  if (!pairing.search.failure(file).empty()) return true;
  const std::optional<BestFit>& best_fit = walk.best_fit(file);
  if (best_fit && best_fit->fit.is_tight()) return false;
  if (const std::optional<size_t> step = step_meant(pairing, walk, file)) {
    const Step& it = pairing.model[*step];
    const auto layer = std::span(pairing.pairs).subspan(*step, it.tail + 1 - *step);
    return !it.is_input() && !it.rearranges() &&
           std::ranges::none_of(layer, [](const auto& pair) { return pair.has_value(); });
  }
  // A file without a header shows that it was cut only by having no tensor's size.
  const auto fits = [&](const Expected& expected) {
    const std::vector<Reading> readings = pairing.search.readings(file, expected.shape);
    return !readings.empty() && pairing.search.is_usual(readings[0]);
  };
  return !lacking.empty() && !pairing.dumped(file).shape && !walk.names().are_true() &&
         std::ranges::none_of(reference_run, fits);
}

/// Whether it has other values for a tensor that a file in another folder was paired with.
bool is_of_other_run(const Pairing& pairing, const DumpWalk& walk, size_t file) {
  const std::optional<BestFit>& best_fit = walk.best_fit(file);
  if (best_fit && best_fit->fit.is_tight()) return false;
  const DumpTensor& dumped = pairing.dumped(file);
  const std::optional<size_t> meant = step_meant(pairing, walk, file);
  for (size_t step = 0; step < pairing.pairs.size(); ++step) {
    const std::optional<StepPair>& pair = pairing.pairs[step];
    if (!pair || pairing.model[step].is_input()) continue;
    const DumpTensor& other = pairing.dumped(pair->match.file);
    const bool is_namesake =
        file_name(other.path) == file_name(dumped.path) && other.elements == dumped.elements;
    if ((is_namesake || step == meant) && container_of(other.path) != container_of(dumped.path))
      return true;
  }
  return false;
}

}  // namespace

void list_unpaired(const Pairing& pairing, const DumpWalk& walk,
                   const std::vector<Expected>& reference_run, DumpAlignment& alignment) {
  const std::vector<size_t> lacking = steps_lacking_files(pairing);
  for (size_t file = 0; file < pairing.claims.size(); ++file) {
    const bool is_result = pairing.claims[file].kind != NameClaim::Kind::constant &&
                           pairing.dumped(file).role != DumpRole::operand;
    if (pairing.step_of[file] || !is_result) continue;
    const bool unexplained = is_unexplained(pairing, walk, reference_run, file);
    alignment.unpaired.push_back({Side::candidate, pairing.dumped(file).path,
                                  unexplained
                                      ? std::string(kPuzzlingFile)
                                      : reason_unpaired(pairing, walk, reference_run, file)});
    if (pairing.given[file]) continue;  // the user has set it aside
    if (unexplained || is_of_other_run(pairing, walk, file) ||
        leaves_layer_unchecked(pairing, walk, reference_run, lacking, file)) {
      alignment.unchecked.push_back(alignment.unpaired.back());
    }
  }
}

}  // namespace quantscope::dumps
