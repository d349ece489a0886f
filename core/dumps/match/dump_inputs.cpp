#include "core/dumps/match/dump_inputs.h"

#include <format>

#include "core/base/error.h"
#include "core/dumps/match/by_readers.h"
#include "core/samples/inputs.h"

namespace quantscope::dumps {
namespace {

using Basis = StepPair::Basis;

bool is_open(const Shape& shape) { return std::ranges::count(shape, kDynamic) > 0; }

bool fits(const Shape& declared, const Shape& shape) {
  return std::ranges::equal(
      declared, shape, [](int64_t want, int64_t size) { return want == kDynamic || want == size; });
}

/// A model may quantize its input only once it has transposed it.
std::optional<Encoding> encoding_behind(const SteppedModel& model, size_t step) {
  while (!model[step].encoding && model[step].readers.size() == 1 &&
         model[model[step].readers[0]].rearranges()) {
    step = model[step].readers[0];
  }
  return model[step].encoding;
}

/// Only an input's shape and type are known. Codes of unknown scale start from the usual ranges of
/// images, and the readers then refine the scale.
std::vector<Hypothesis> hypotheses_for(Pairing& pairing, size_t step, const InputSpec& input,
                                       size_t file) {
  std::vector<Hypothesis> found;
  for (const Shape& shape : input_shapes(input, pairing.dumped(file))) {
    const ElementType type =
        is_float(input.type) || pairing.model[step].encoding ? ElementType::float32 : input.type;
    const Expected nothing(pairing.model[step], Tensor::zeros(type, shape));
    for (const Reading& reading : pairing.search.readings(file, shape)) {
      std::optional<Match> match = pairing.search.assume(file, reading, nothing);
      if (!match) continue;
      if (match->scale_source != ScaleSource::fitted) {
        found.push_back({step, std::move(*match)});
        continue;
      }
      const ElementType codes = match->reading.encoding.value().type;
      if (const auto later = encoding_behind(pairing.model, step);
          later && bits_of(later->type) == bits_of(codes)) {
        Match& stated = found.emplace_back(step, *match).match;
        stated.reading.encoding = as_type(*later, codes);
        stated.scale_source = ScaleSource::model;
      }
      const double low = lowest_of(codes);
      const double steps = highest_of(codes) - low;
      const double middle = middle_of(codes);
      for (const Encoding& start :
           {one_scale(codes, 255 / steps, low), one_scale(codes, 1 / steps, low),
            one_scale(codes, 4 / steps, middle), one_scale(codes, 255 / steps, middle),
            one_scale(codes, 512 / steps, middle)}) {
        match->reading.encoding = start;
        found.push_back({step, *match});
      }
    }
  }
  return found;
}

/// The files whose names say that they hold the input, the surest first.
std::vector<size_t> files_named(const Pairing& pairing, size_t step) {
  std::vector<size_t> files;
  for (size_t file = 0; file < pairing.claims.size(); ++file) {
    if (pairing.claims[file].step != step) continue;
    if (pairing.given[file]) return {file};
    files.push_back(file);
  }
  std::ranges::stable_sort(files, std::greater(),
                           [&](size_t file) { return pairing.claims[file].kind; });
  return files;
}

class InputFinder {
 public:
  InputFinder(Pairing& pairing, size_t step, const InputSpec& input)
      : pairing_(pairing), step_(step) {
    for (const size_t file : files_named(pairing, step)) {
      if (options_.empty()) options_ = hypotheses_for(pairing, step, input, file);
      if (!options_.empty() || !pairing.given[file]) continue;
      if (const auto shapes = input_shapes(input, pairing.dumped(file)); !shapes.empty())
        pairing.refuse_line_of(file, shapes.front());
    }
    is_named_ = !options_.empty();
    for (const size_t file : is_named_ ? std::vector<size_t>() : pairing.free_files()) {
      std::ranges::move(hypotheses_for(pairing, step, input, file), std::back_inserter(options_));
    }
    // Padding lets almost any file have the input's size, so those are tried last.
    const auto padded = std::ranges::stable_partition(
        options_, [](const Hypothesis& option) { return !is_padded(option.match.reading.layout); });
    if (padded.begin() == options_.begin()) return;
    last_resorts_.assign(padded.begin(), padded.end());
    options_.erase(padded.begin(), padded.end());
  }

  /// Takes the likeliest file for now, so that the model can run while other inputs are searched
  /// for.
  bool take_likeliest() {
    if (!options_.empty()) take(options_[0].match);
    return !options_.empty();
  }

  bool settle() {
    std::erase_if(options_, [&](const Hypothesis& each) {
      return pairing_.step_of[each.match.file].has_value();
    });
    if (options_.empty()) return false;
    std::optional<Hypothesis> best;
    if (!is_named_ || options_.size() > 1) best = confirmed_by_readers(pairing_, options_);
    if (!best && !is_named_) best = confirmed_by_readers(pairing_, last_resorts_);
    // If no reader confirms a file, its name is enough, unless its scale is only guessed.
    if (!best && is_named_ && options_[0].match.scale_source != ScaleSource::fitted)
      best = options_[0];
    // The first layer may be the faulty one, so also accept the only file with the input's shape.
    if (!best && is_only_one()) best = options_[0];
    if (!best) return false;
    take(best->match);
    const Basis basis = pairing_.given[best->match.file] ? Basis::map
                        : is_named_                      ? Basis::name
                                                         : Basis::readers;
    pairing_.pair(step_, {std::move(best->match), basis});
    return true;
  }

  bool is_named() const { return is_named_; }

 private:
  bool is_only_one() const {
    const Match& first = options_[0].match;
    const auto is_same = [&](const Hypothesis& each) { return each.match.file == first.file; };
    const std::optional<Shape>& shape = pairing_.dumped(first.file).shape;
    return first.scale_source != ScaleSource::fitted && std::ranges::all_of(options_, is_same) &&
           shape && same_but_for_ones(*shape, first.reading.layout.stored_shape);
  }

  void take(const Match& match) {
    pairing_.inputs[pairing_.model[step_].tensor] =
        read_as(pairing_.dumped(match.file), match.reading).values;
  }

  Pairing& pairing_;
  size_t step_;
  std::vector<Hypothesis> options_;
  std::vector<Hypothesis> last_resorts_;
  bool is_named_ = false;
};

}  // namespace

std::vector<Shape> input_shapes(const InputSpec& input, const DumpTensor& dumped) {
  if (input.shape && !is_open(*input.shape)) return {*input.shape};
  std::vector<Shape> shapes;
  const auto add = [&](const Shape& shape) {
    if (input.shape && !fits(*input.shape, shape)) return;
    if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
  };
  if (dumped.shape) {
    Shape shape = *dumped.shape;
    if (input.shape && shape.size() + 1 == input.shape->size()) shape.insert(shape.begin(), 1);
    add(shape);
    if (shape.size() > 2) {
      std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
      add(shape);
    }
  }
  // A size alone settles one open axis, and a batch of 1.
  if (!shapes.empty() || !input.shape ||
      std::count(input.shape->begin() + 1, input.shape->end(), kDynamic) > 1) {
    return shapes;
  }
  const uint64_t width = bits_of(input.type) / 8;
  if (dumped.type == ElementType::undefined && width > 1 && dumped.elements % width == 0) {
    if (const auto shape = shape_holding(input, dumped.elements / width)) add(*shape);
  }
  if (const auto shape = shape_holding(input, dumped.elements)) add(*shape);
  return shapes;
}

void take_inputs_from_dump(Pairing& pairing, std::span<const InputSpec> inputs,
                           const std::string& dump_path) {
  const auto refuse = [&](const InputSpec& input, bool is_named) {
    const bool has_open_sizes =
        !input.shape ||
        (!input.shape->empty() && is_open({input.shape->begin() + 1, input.shape->end()}));
    throw NoInputInDump(
        dump_path,
        is_named ? std::format("it holds the {} as codes, and nothing tells their scale",
                               describe(input))
                 : std::format("no tensor in it is the model's {}", describe(input)),
        std::format("Give the data that the device ran on, with --data{}",
                    has_open_sizes ? ", or the input's sizes, with --input-shape" : ""));
  };
  std::vector<InputFinder> finders;
  for (size_t step = 0; step < pairing.model.size() && pairing.model[step].is_input(); ++step) {
    const InputSpec& input = *find_input(inputs, pairing.model[step].tensor);
    if (!finders.emplace_back(pairing, step, input).take_likeliest()) refuse(input, false);
  }
  for (size_t step = 0; step < finders.size(); ++step) {
    if (finders[step].settle()) continue;
    refuse(*find_input(inputs, pairing.model[step].tensor), finders[step].is_named());
  }
}

}  // namespace quantscope::dumps
