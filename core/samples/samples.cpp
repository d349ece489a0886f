#include "core/samples/samples.h"

#include <algorithm>
#include <utility>

#include "core/base/strings.h"
#include "core/samples/array_source.h"
#include "core/samples/generator.h"
#include "core/samples/given_data.h"
#include "core/samples/image_source.h"
#include "core/samples/labels.h"
#include "core/samples/literal.h"
#include "core/samples/open_sizes.h"
#include "core/samples/preprocessing.h"

// --data is resolved into files for each input (given_data.h), and those become a Source of images
// or of arrays. The inputs that are left get a Generator. A sample is one tensor from each.

namespace quantscope {
namespace {

constexpr size_t kRandomSamples = 8;

using GivenByInput = std::map<const InputSpec*, GivenData>;

class InputSamples final : public Samples {
 public:
  InputSamples(const SampleContext& context, Inputs inputs, const DataOptions& options)
      : inputs_(with_input_shapes(inputs, options.input_shape)), seed_(options.seed.value_or(0)) {
    const GivenByInput given = find_given_data(context.files, inputs_, options.data, remarks_);
    open_sources(context, given, options);
    add_generators(given);
    size_ = count_samples(options.samples);
    if (!options.labels.empty()) read_labels(context.files, options.labels);
    warn_of_randomness(options);
  }

  size_t size() const override { return size_; }

  Sample load(size_t index) const override {
    Sample sample;
    OpenSizes sizes = load_files(index, sample.inputs);
    for (const auto& [input, generator] : generated_) {
      const auto position = static_cast<size_t>(input - inputs_.data());
      sample.inputs[input->name] = generator.make(sizes.settle(*input), {seed_, index, position});
    }
    const Source* lead = leading_source();
    sample.name = lead != nullptr && lead->size() >= size_
                      ? lead->name(index)
                      : (has_random_inputs() ? "random " : "sample ") + std::to_string(index);
    if (!labels_.empty()) sample.labels = labels_[index % labels_.size()];
    return sample;
  }

  std::vector<std::string> notes() const override { return remarks_.notes; }
  std::vector<std::string> warnings() const override { return remarks_.warnings; }

 private:
  struct Loaded {
    const InputSpec* input;
    std::unique_ptr<Source> source;
  };
  struct Generated {
    const InputSpec* input;
    Generator generator;
  };

  void open_sources(const SampleContext& context, const GivenByInput& given,
                    const DataOptions& options) {
    std::vector<const InputSpec*> image_inputs;
    for (const auto& [input, data] : given) {
      if (data.has_images()) image_inputs.push_back(input);
    }
    const PreprocessingFlags flags(options, inputs_, image_inputs);
    for (const auto& [input, data] : given) {
      if (data.has_images()) {
        const Preprocessing how = flags.resolve(context.side, *input);
        loaded_.push_back({input, open_images(context.files, *input, data, how, remarks_)});
      } else if (!data.files.empty()) {
        loaded_.push_back({input, open_arrays(context, *input, data, remarks_)});
      }
    }
  }

  void add_generators(const GivenByInput& given) {
    std::vector<InputSpec*> unfed;
    std::map<const InputSpec*, Tensor> literals;
    for (InputSpec& input : inputs_) {
      const auto data = given.find(&input);
      if (data != given.end() && !data->second.files.empty()) continue;
      unfed.push_back(&input);
      if (data != given.end()) literals[&input] = parse_literal(data->second.numbers, input);
    }
    if (unfed.empty()) return;
    // A state's sizes follow those of the inputs that it accompanies.
    std::ranges::stable_partition(unfed, [](const InputSpec* input) { return !input->is_state; });

    for (InputSpec* input : unfed) {
      if (!literals.contains(input)) continue;
      const Tensor& values = literals[input];
      if (!input->shape) input->shape = values.shape();
      if (values.rank() > 0) literal_sizes_.observe(*input, values.shape());
    }
    TensorMap first_sample;
    OpenSizes sizes = load_files(0, first_sample);
    for (const InputSpec* input : unfed) {
      const Shape shape = sizes.settle(*input);
      const Generator generator =
          literals.contains(input) ? Generator::constant(literals[input], given.at(input).numbers)
                                   : Generator::guess(*input, shape);
      std::string note = "Input '" + input->name + "': " + generator.description();
      if (shape != input->shape) {
        note += ", with the sizes " + describe(shape) +
                (loaded_.empty() ? " (--input-shape sets others)" : " in the first sample");
      }
      remarks_.notes.push_back(note + ".");
      generated_.push_back({input, generator});
    }
  }

  /// Fills in the inputs that files feed, and returns the sizes that they settle.
  OpenSizes load_files(size_t index, TensorMap& tensors) const {
    OpenSizes sizes = literal_sizes_;
    for (const auto& [input, source] : loaded_) {
      const Tensor& tensor = tensors[input->name] = source->load(source->size() == 1 ? 0 : index);
      sizes.observe(*input, tensor.shape());
    }
    return sizes;
  }

  /// The first with the most samples: it names them, and labels refer to it.
  const Loaded* leader() const {
    const auto longest = std::ranges::max_element(
        loaded_, {}, [](const Loaded& loaded) { return loaded.source->size(); });
    return longest == loaded_.end() ? nullptr : &*longest;
  }
  const Source* leading_source() const { return leader() ? leader()->source.get() : nullptr; }

  bool has_random_inputs() const {
    return std::ranges::any_of(generated_, [](auto& each) { return each.generator.is_random(); });
  }

  size_t count_samples(std::optional<int64_t> wanted) {
    const std::string flag = "--samples " + std::to_string(wanted.value_or(0));
    if (wanted && (*wanted < 1 || *wanted > INT32_MAX)) {
      throw InputError(flag, "out of range", "Give a number from 1 to 2147483647");
    }
    const size_t available = leader() ? leading_source()->size() : 1;
    for (const auto& [input, source] : loaded_) {
      if (source->size() == available || source->size() == 1) continue;
      throw InputError("--data",
                       "input '" + leader()->input->name + "' has " + counted(available, "sample") +
                           ", but input '" + input->name + "' has " +
                           std::to_string(source->size()),
                       "Give every input the same number of samples, or exactly one");
    }
    if (available == 1 && has_random_inputs()) return wanted.value_or(kRandomSamples);
    const size_t count = wanted.value_or(available);
    if (count > available) {
      remarks_.warnings.push_back(flag + " asks for more than the data's " +
                                  counted(available, "sample") + ".");
    } else if (count < available) {
      remarks_.notes.push_back("Only the first " + std::to_string(count) + " of " +
                               counted(available, "sample") + (count == 1 ? " is" : " are") +
                               " used.");
    }
    return std::min(count, available);
  }

  void read_labels(const Files& files, const std::string& path) {
    const Source* lead = leading_source();
    if (lead == nullptr) {
      throw InputError("--labels " + path, "there is no data to label", "Give it with --data");
    }
    labels_ = label_samples(files, path, *lead, std::min(size_, lead->size()), remarks_);
  }

  void warn_of_randomness(const DataOptions& options) {
    std::vector<std::string> names;
    for (const auto& [input, generator] : generated_) {
      if (generator.is_random()) names.push_back("'" + input->name + "'");
    }
    if (!names.empty()) {
      remarks_.warnings.push_back(
          "No data was given for " + first_few(names) + ", so the values are random (seed " +
          std::to_string(seed_) +
          "). Random inputs say little about quantization, whose ranges were chosen for real "
          "data: give some with --data.");
    } else if (options.seed) {
      remarks_.warnings.emplace_back("--seed has no effect: no input is random.");
    }
  }

  std::vector<InputSpec> inputs_;
  uint64_t seed_;
  Remarks remarks_;
  std::vector<Loaded> loaded_;
  std::vector<Generated> generated_;
  OpenSizes literal_sizes_;
  size_t size_ = 0;
  std::vector<std::vector<int64_t>> labels_;
};

}  // namespace

std::unique_ptr<Samples> open_samples(const SampleContext& context,
                                      const std::vector<InputSpec>& inputs,
                                      const DataOptions& options) {
  return std::make_unique<InputSamples>(context, inputs, options);
}

}  // namespace quantscope
