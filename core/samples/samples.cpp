#include "core/samples/samples.h"

#include <algorithm>
#include <format>
#include <set>

#include "core/base/strings.h"
#include "core/io/archives/zips_as_folders.h"
#include "core/samples/arrays/array_source.h"
#include "core/samples/audio/audio_source.h"
#include "core/samples/given_data.h"
#include "core/samples/images/aipp_source.h"
#include "core/samples/images/image_source.h"
#include "core/samples/images/preprocessing.h"
#include "core/samples/labels/labels.h"
#include "core/samples/random/generated_inputs.h"
#include "core/samples/text/text_source.h"
#include "core/samples/text/token_inputs.h"

// The --data flags are resolved into files for each input (given_data.h), which become a Source of
// images, audio, text or arrays. A sample is one tensor from each source, completed by
// GeneratedInputs and by what follows from its token ids.

namespace quantscope::inline samples {
namespace {

constexpr size_t kRandomSamples = 8;

/// Whether the files come from several folders of several files each, as classes do.
bool is_grouped(const GivenData& data) {
  std::set<std::string_view> folders;
  for (const DataFile& file : data.files) {
    if (file.found_in != FoundIn::folder) return false;
    folders.insert(parent_folder(file.path));
  }
  return folders.size() > 1 && folders.size() < data.files.size();
}

class InputSamples final : public Samples {
 public:
  InputSamples(const SampleContext& context, Inputs inputs, const DataOptions& options)
      : files_(context.files), inputs_(with_input_shapes(inputs, options.input_shape)) {
    GivenByInput given = find_given_data(files_, inputs_, options.data, remarks_);
    for (auto& [input, data] : given) data.most_samples = options.samples;
    open_language_for(given, options);
    open_sources({files_, context.read_tensor_proto, context.side}, given, options);
    generated_ = {
        inputs_, given, load_files(0).inputs, options.seed.value_or(0), fills_token_inputs_,
        remarks_};
    if (options.seed && !generated_.any_random()) {
      remarks_.warnings.emplace_back("--seed has no effect: no input is random.");
    }
    size_ = count_samples(options.samples);
    const GivenData* data =
        feeds_.empty() ? nullptr : &given.at(find_input(inputs_, feeds_[0].input));
    choose_samples(data);
    if (!options.labels.empty()) read_labels(options.labels, data);
  }

  size_t size() const override { return size_; }

  Sample load(size_t index) const override {
    const size_t place = index % used_.size();
    Sample sample = load_files(used_[place]);
    sample.name = name_of_sample(index);
    sample.is_bgr = is_bgr_;
    sample.language = language_;
    generated_.complete(index, sample.inputs);
    if (fills_token_inputs_) complete_token_inputs(inputs_, language_->config, sample.inputs);
    if (!labels_.classes.empty()) {
      sample.labels = labels_.classes[place];
      sample.labels_are_optional = false;
    }
    sample.sorted_classes = labels_.sorted_classes;
    return sample;
  }

  std::vector<std::string> notes() const override { return remarks_.notes; }
  std::vector<std::string> warnings() const override { return remarks_.warnings; }
  std::vector<std::string> random_inputs() const override { return generated_.random_inputs(); }
  std::vector<std::string> image_inputs() const override { return image_inputs_; }

 private:
  struct Feed {
    std::string input;
    std::unique_ptr<Source> source;
  };

  void open_language_for(const GivenByInput& given, const DataOptions& options) {
    const auto any = [&](FileKind kind) {
      return std::ranges::any_of(given, [&](const auto& entry) { return entry.second.has(kind); });
    };
    const InputSpec* ids = token_input(inputs_);
    const auto refuse_if = [](bool is_idle, const char* flag, const char* cause) {
      if (is_idle) throw InputError(flag, cause, "Leave it out");
    };
    refuse_if(!options.tokenizer.empty() && !ids, "--tokenizer", "the model takes no token ids");
    refuse_if(options.sequence_length && !any(FileKind::list), "--sequence-length",
              "it cuts text, and --data gives none");
    refuse_if((options.sample_rate || options.hop) && !any(FileKind::audio),
              options.hop ? "--hop" : "--sample-rate", "it is for audio, and --data gives none");
    if (!ids) return;
    language_ = open_language(files_, *ids, options.tokenizer, any(FileKind::list));
    fills_token_inputs_ =
        any(FileKind::list) || std::ranges::any_of(inputs_, [](const InputSpec& input) {
          return input.role() == InputRole::cache && !input.is_state;
        });
  }

  void open_sources(const SampleContext& context, const GivenByInput& given,
                    const DataOptions& options) {
    std::vector<const InputSpec*> image_inputs;
    for (const auto& [input, data] : given) {
      if (!data.has_images()) continue;
      image_inputs.push_back(input);
      image_inputs_.push_back(input->name);
    }
    const AippByInput aipp = aipp_by_input(context.files, options.aipp, inputs_, image_inputs);
    std::vector<const InputSpec*> aipp_inputs;
    for (const auto& [input, block] : aipp) aipp_inputs.push_back(input);
    const PreprocessingFlags flags(options, inputs_, image_inputs, std::move(aipp_inputs));
    for (const auto& [input, data] : given) {
      if (context.side == "candidate" && aipp.contains(input)) {
        const Preprocessing host = flags.resolve(context.side, *input);
        feeds_.push_back({input->name, open_images_through(aipp.at(input), context.files, *input,
                                                           data, host, remarks_)});
      } else if (data.has_images()) {
        const Preprocessing how = flags.resolve(context.side, *input);
        is_bgr_ |= how.bgr;
        feeds_.push_back({input->name, open_images(context.files, *input, data, how, remarks_)});
      } else if (data.has_text()) {
        feeds_.push_back({input->name, open_text(context.files, inputs_, *input, data, *language_,
                                                 options, remarks_)});
      } else if (data.has(FileKind::audio)) {
        feeds_.push_back(
            {input->name, open_audio(context.files, inputs_, *input, data, options, remarks_)});
      } else if (!data.files.empty()) {
        feeds_.push_back({input->name, open_arrays(context, *input, data, remarks_)});
      }
    }
    std::ranges::stable_sort(feeds_, std::greater(),
                             [](auto& feed) { return feed.source->size(); });
  }

  size_t samples_in_files() const { return feeds_.empty() ? 1 : feeds_.front().source->size(); }

  size_t count_samples(std::optional<int64_t> wanted) {
    const std::string flag = "--samples " + std::to_string(wanted.value_or(0));
    if (wanted && (*wanted < 1 || *wanted > INT32_MAX)) {
      throw InputError(flag, "out of range", "Give a number from 1 to 2147483647");
    }
    const size_t available = samples_in_files();
    const std::string all = counted(available, "sample");
    for (const auto& [input, source] : feeds_) {
      if (source->size() == available || source->size() == 1) continue;
      throw InputError("--data",
                       "input '" + feeds_.front().input + "' has " + all + ", but input '" + input +
                           "' has " + std::to_string(source->size()),
                       "Give every input the same number of samples, or exactly one");
    }
    if (available == 1 && generated_.any_random()) return wanted.value_or(kRandomSamples);

    const size_t count = wanted.value_or(available);
    if (count > available) {
      remarks_.warnings.push_back(flag + " asks for more than the data's " + all + ".");
    }
    return std::min(count, available);
  }

  void choose_samples(const GivenData* data) {
    const size_t available = samples_in_files();
    const size_t count = std::min(size_, available);
    // The first few of a tree would all be of one class. A stream must keep its steps together.
    const bool spreads = count < available && is_grouped(*data) &&
                         std::ranges::none_of(inputs_, &InputSpec::is_state);
    used_ = spread_indices(spreads ? available : count, count);
    if (count == available) return;
    remarks_.notes.push_back(std::format(
        "Of {0}, --samples {1} keeps {2}{1}{3}.", counted(available, "sample"), count,
        spreads ? "" : "the first ", spreads ? ", spread evenly over the folders" : ""));
  }

  void read_labels(const std::string& path, const GivenData* data) {
    if (data == nullptr) {
      throw InputError("--labels " + path, "there is no data to label", "Give it with --data");
    }
    labels_ = label_samples(files_, path, *data, *feeds_.front().source, used_, remarks_);
  }

  Sample load_files(size_t index) const {
    Sample sample;
    // An input's own data goes before what comes with another's.
    for (const auto& [input, source] : feeds_) source->accompany(index % source->size(), sample);
    for (const auto& [input, source] : feeds_)
      sample.inputs[input] = source->load(index % source->size());
    return sample;
  }

  std::string name_of_sample(size_t index) const {
    if (!feeds_.empty() && size_ <= samples_in_files())
      return feeds_.front().source->name(used_[index]);
    return (generated_.any_random() ? "random " : "sample ") + std::to_string(index);
  }

  ZipsAsFolders files_;
  std::vector<InputSpec> inputs_;
  Remarks remarks_;
  std::shared_ptr<const Language> language_;
  bool fills_token_inputs_ = false;
  /// The longest first: it names the samples, and labels refer to it.
  std::vector<Feed> feeds_;
  std::vector<std::string> image_inputs_;
  GeneratedInputs generated_;
  size_t size_ = 0;
  std::vector<size_t> used_;  ///< which of the files' samples
  bool is_bgr_ = false;
  SampleLabels labels_;
};

}  // namespace

std::unique_ptr<Samples> open_samples(const SampleContext& context,
                                      const std::vector<InputSpec>& inputs,
                                      const DataOptions& options) {
  return std::make_unique<InputSamples>(context, inputs, options);
}

}  // namespace quantscope::inline samples
