#include "core/jobs/sides/dump_samples.h"

#include <algorithm>
#include <array>
#include <format>
#include <numeric>

#include "core/dumps/names.h"
#include "core/dumps/paths.h"
#include "core/samples/given_data.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/input_type.h"
#include "core/tensor/layout.h"

namespace quantscope::jobs {
namespace {

/// An input of the model, and how the device's tool takes its raw files.
struct RawInput {
  InputSpec model;
  InputSpec stored;
  bool is_transposed = false;
};

template <typename T>
void move_channels_last(std::vector<T>& axes) {
  if (axes.size() > 2) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
}

class ConvertedSamples final : public Samples {
 public:
  ConvertedSamples(std::unique_ptr<Samples> stored, std::vector<RawInput> inputs)
      : stored_(std::move(stored)), inputs_(std::move(inputs)) {}

  size_t size() const override { return stored_->size(); }

  Sample load(size_t index) const override {
    Sample sample = stored_->load(index);
    for (const RawInput& input : inputs_) {
      Tensor& tensor = sample.inputs.at(input.model.name);
      if (input.is_transposed) {
        std::vector<int64_t> order(tensor.rank());
        std::iota(order.begin(), order.end(), 0);
        std::rotate(order.begin() + 1, order.end() - 1, order.end());
        tensor = transpose(tensor, order);
      }
      tensor = to_input_type(tensor, input.model, sample.name, "Write it as the device got it");
    }
    return sample;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = stored_->notes();
    for (const RawInput& input : inputs_) {
      notes.push_back(
          std::format("The raw files of '{}' were read as the device took them: {}, {}.",
                      input.model.name, name_of(input.stored.type),
                      input.is_transposed ? "channels last" : "in the model's layout"));
    }
    return notes;
  }
  std::vector<std::string> warnings() const override { return stored_->warnings(); }
  std::vector<std::string> random_inputs() const override { return stored_->random_inputs(); }
  std::vector<std::string> image_inputs() const override { return stored_->image_inputs(); }

 private:
  std::unique_ptr<Samples> stored_;
  std::vector<RawInput> inputs_;
};

bool has_two_layouts(const InputSpec& input) {
  return input.shape && input.shape->size() > 2 && (*input.shape)[1] != 1;
}

/// As the side file says, or else as the converter does it with images.
bool is_likely_transposed(const dumps::Dump& dump, const InputSpec& input) {
  for (const auto& [name, layout] : dump.input_layouts) {
    if (dumps::unmangled(name) == dumps::unmangled(input.name)) return layout == "NHWC";
  }
  const std::optional<ImageLayout> image = image_layout(input);
  return input.shape.value().size() > 3 && !(image && image->channels_last);
}

RawInput raw_input(const dumps::Dump& dump, const InputSpec& input, bool as_floats,
                   bool as_likely) {
  RawInput raw{input, input};
  if (as_floats) raw.stored.type = ElementType::float32;
  raw.is_transposed = has_two_layouts(input) && is_likely_transposed(dump, input) == as_likely;
  if (raw.is_transposed) {
    move_channels_last(raw.stored.shape.value());
    move_channels_last(raw.stored.size_names);
  }
  return raw;
}

std::vector<const InputSpec*> inputs_with_raw_files(const Files& files, Inputs inputs,
                                                    const DataOptions& options) {
  const auto is_raw = [](const DataFile& file) { return file.kind() == FileKind::raw; };
  std::vector<const InputSpec*> found;
  Remarks repeated_later;
  try {
    for (const auto& [input, data] : find_given_data(files, inputs, options.data, repeated_later)) {
      if (!data.files.empty() && std::ranges::all_of(data.files, is_raw)) found.push_back(input);
    }
  } catch (const InputError&) {
    return {};  // opening the samples reports it
  }
  return found;
}

/// Throws InputError unless the first sample can be read so.
std::unique_ptr<Samples> open_as(std::vector<RawInput> raw, const SampleContext& context,
                                 std::vector<InputSpec> inputs, const DataOptions& options) {
  for (const RawInput& each : raw)
    *std::ranges::find(inputs, each.model.name, &InputSpec::name) = each.stored;
  auto samples =
      std::make_unique<ConvertedSamples>(open_samples(context, inputs, options), std::move(raw));
  samples->load(0);
  return samples;
}

std::optional<std::vector<size_t>> by_number(const dumps::Dump& dump, size_t available) {
  constexpr auto kFromZero = std::to_array<std::string_view>(
      {"Result_", "layer_outputs_", "test_data_set_", "dump_results_"});
  const std::string& first = dump.samples.front().name;
  const std::string prefix = first.substr(0, first.find_last_not_of("0123456789") + 1);
  const std::optional<size_t> start = dumps::number_after(prefix, first);
  const bool is_from_zero = std::ranges::count(kFromZero, prefix) > 0;
  if (!start || (*start > 1 && !is_from_zero)) return std::nullopt;
  std::vector<size_t> indexes;
  for (const dumps::DumpSample& sample : dump.samples) {
    const std::optional<size_t> number = dumps::number_after(prefix, sample.name);
    if (!number) return std::nullopt;
    indexes.push_back(*number - (is_from_zero ? 0 : *start));
    if (indexes.back() >= available) return std::nullopt;
  }
  return indexes;
}

std::optional<std::vector<size_t>> by_name(const dumps::Dump& dump, const Samples& data) {
  const auto is_numbered = [](const dumps::DumpSample& sample) {
    return sample.name.find_last_of("0123456789") == sample.name.size() - 1;
  };
  if (std::ranges::all_of(dump.samples, is_numbered)) return std::nullopt;
  std::vector<size_t> indexes(dump.samples.size(), SIZE_MAX);
  for (size_t index = 0; index < data.size(); ++index) {
    const std::string name = data.load(index).name;
    const auto found = std::ranges::find_if(dump.samples, [&](const dumps::DumpSample& sample) {
      return sample.name == file_stem(name) || sample.name == file_name(name);
    });
    if (found != dump.samples.end())
      indexes[static_cast<size_t>(found - dump.samples.begin())] = index;
    if (std::ranges::count(indexes, SIZE_MAX) == 0) return indexes;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::unique_ptr<Samples>> open_samples_for(const dumps::Dump& dump,
                                                       const SampleContext& context,
                                                       const std::vector<InputSpec>& inputs,
                                                       const DataOptions& options) {
  std::vector<InputSpec> sized;
  std::vector<const InputSpec*> raw_inputs;
  if (dump.format.starts_with("QNN")) {
    sized = with_input_shapes(inputs, options.input_shape);
    raw_inputs = inputs_with_raw_files(context.files, sized, options);
  }
  std::vector<std::unique_ptr<Samples>> ways;
  if (raw_inputs.empty()) {
    ways.push_back(open_samples(context, inputs, options));
    return ways;
  }
  DataOptions of_sized = options;
  of_sized.input_shape.clear();
  const auto add = [&](bool as_floats, bool as_likely) {
    std::vector<RawInput> raw;
    for (const InputSpec* input : raw_inputs)
      raw.push_back(raw_input(dump, *input, as_floats, as_likely));
    ways.push_back(open_as(std::move(raw), context, sized, of_sized));
  };
  // With --use_native_input_files, they have the input's type. As float32, those do not make whole
  // samples, or no whole numbers.
  bool as_floats = true;
  try {
    add(as_floats, true);
  } catch (const InputError&) {
    as_floats = false;
    add(as_floats, true);
  }
  if (std::ranges::any_of(raw_inputs, [](auto* input) { return has_two_layouts(*input); }))
    add(as_floats, false);
  return ways;
}

std::vector<size_t> match_samples(const dumps::Dump& dump, const Samples& data) {
  if (auto indexes = by_number(dump, data.size())) return *indexes;
  if (auto indexes = by_name(dump, data)) return *indexes;
  std::vector<size_t> indexes(std::min(dump.samples.size(), data.size()));
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

}  // namespace quantscope::jobs
