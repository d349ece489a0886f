#include "core/samples/audio/audio_source.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <mutex>
#include <numeric>

#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/samples/audio/log_mel.h"
#include "core/samples/audio/resample.h"
#include "core/samples/model_config.h"
#include "core/stats/figures.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
namespace {

constexpr int64_t kUsualRate = 16000;
constexpr Range kPlausibleRates = {1000, 400'000};
/// Attention over a longer stretch would take too much memory.
constexpr size_t kLongestSeconds = 30;
constexpr int64_t kWhisperFrames = 3000;
constexpr std::string_view kWhisperExtractor = "WhisperFeatureExtractor";

bool is_shaped_like_whisper(const Shape& shape) {
  return shape.size() == 3 && (shape[1] == 80 || shape[1] == 128) && shape[2] == kWhisperFrames;
}

bool is_shaped_like_a_waveform(const Shape& shape) {
  return !shape.empty() && shape.size() <= 3 &&
         std::all_of(shape.begin(), shape.end() - 1, [](int64_t size) { return size <= 1; });
}

void standardize(std::span<float> values) {
  constexpr double kEpsilon = 1e-7;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const double deviation = std::sqrt(squares / count + kEpsilon);
  for (float& value : values) value = static_cast<float>((value - mean) / deviation);
}

class AudioSource final : public Source {
 public:
  AudioSource(const Files& files, Inputs inputs, const InputSpec& input, const GivenData& data,
              const DataOptions& options, Remarks& remarks)
      : files_(files),
        inputs_(inputs),
        input_(input),
        recordings_(data.files),
        config_(read_audio_config(files, input.model)),
        rate_(options.sample_rate.value_or(config_.sample_rate.value_or(kUsualRate))),
        shape_(input.shape.value_or(Shape{1, kDynamic})) {
    choose_framing(options);
    for (size_t file = 0; file < recordings_.size(); ++file) add_stretches(file);
    remarks.notes.push_back(std::format(
        "Input '{}': {} from {} at {} Hz{}{}{}.", input.name,
        data.counted_in_use(stretches_.size(), 1,
                            mel_        ? "window"
                            : is_fixed_ ? "frame"
                                        : "clip"),
        counted(recordings_.size(), "recording"), rate_,
        options.sample_rate || config_.sample_rate || mel_ ? "" : " (--sample-rate sets another)",
        mel_ ? ", as Whisper's log-mel features" : "",
        config_.standardizes ? ", standardized" : ""));
  }

  size_t size() const override { return stretches_.size(); }

  Tensor load(size_t index) const override {
    const auto [file, start] = stretches_[index];
    const std::shared_ptr<const std::vector<float>> audio = recording(file);
    // Frames that overlap begin with context, which is silence before the recording starts.
    const size_t silence = length_ - hop_ - std::min(length_ - hop_, start);
    const size_t first = start + silence - (length_ - hop_);
    const auto heard =
        std::span(*audio).subspan(first, std::min(length_ - silence, audio->size() - first));
    std::vector<float> values(silence);
    values.insert(values.end(), heard.begin(), heard.end());
    if (config_.standardizes) standardize(values);
    if (is_fixed_) values.resize(length_);
    Shape shape(shape_.size() - 1, 1);
    shape.push_back(std::ssize(values));
    if (mel_) {
      shape = {1, static_cast<int64_t>(mel_->bands), static_cast<int64_t>(mel_->frames)};
      values = log_mel(values, *mel_);
    }
    return convert(Tensor::of(std::move(shape), values), input_.type);
  }

  void accompany(size_t /*index*/, Sample& sample) const override {
    for (const InputSpec& input : inputs_) {
      if (!is_one_of(input.name, {"sr", "sample_rate", "sampling_rate"})) continue;
      const Shape shape(input.shape.value_or(Shape()).size(), 1);
      sample.inputs[input.name] = convert(Tensor::of<int64_t>(shape, {rate_}), input.type);
    }
  }

  std::string name(size_t index) const override {
    const auto [file, start] = stretches_[index];
    return std::format("{} at {:.6g} s", recordings_[file].name,
                       static_cast<double>(start) / static_cast<double>(rate_));
  }

  std::vector<std::string> rows(size_t index) const override {
    return {recordings_[stretches_[index].first].path};
  }

 private:
  void choose_framing(const DataOptions& options) {
    if (config_.extractor == kWhisperExtractor ? shape_.size() == 3 && shape_[1] > 0
                                               : is_shaped_like_whisper(shape_)) {
      mel_ = {rate_, config_.window, config_.hop, static_cast<size_t>(shape_[1]),
              static_cast<size_t>(shape_[2] > 0 ? shape_[2] : kWhisperFrames)};
    } else if (!is_float(input_.type) || !is_shaped_like_a_waveform(shape_) ||
               !is_one_of(config_.extractor, {"", "Wav2Vec2FeatureExtractor"})) {
      throw InputError(describe(input_),
                       config_.extractor.empty()
                           ? "it takes neither a waveform nor Whisper's features"
                           : "Quantscope cannot compute the features of " + config_.extractor,
                       "Give the features as an .npy file");
    }
    is_fixed_ = mel_ || shape_.back() > 0;
    length_ = is_fixed_ ? static_cast<size_t>(shape_.back()) : kLongestSeconds * rate_;
    if (mel_) length_ = mel_->frames * mel_->hop;
    hop_ = static_cast<size_t>(options.hop.value_or(static_cast<int64_t>(length_)));
    if (options.hop && (mel_ || !is_fixed_ || hop_ > length_)) {
      throw InputError(std::format("--hop {}", hop_),
                       "it is for frames of a waveform of that length or more",
                       "Leave it out, or give their length with --input-shape");
    }
    check_rate(rate_, config_.path.empty() ? "--sample-rate" : config_.path);
    if (mel_ && (mel_->window >= length_ || length_ > 10 * kLongestSeconds * rate_))
      throw InputError(config_.path, "its n_fft and hop_length do not fit the model",
                       "Export it again");
  }

  static void check_rate(int64_t rate, const std::string& subject) {
    if (const auto hertz = static_cast<double>(rate);
        hertz < kPlausibleRates.min || hertz > kPlausibleRates.max)
      throw InputError(subject, std::format("{} Hz is no rate of audio", rate),
                       "Use one such as 16000");
  }

  void add_stretches(size_t file) {
    const size_t size = recording(file)->size();
    // A last stretch of under a tenth of a second holds no word, and may be too short for the
    // model.
    const size_t shortest = std::min<size_t>(rate_ / 10, hop_);
    for (size_t start = 0; start == 0 || start + shortest <= size; start += hop_)
      stretches_.emplace_back(file, start);
  }

  /// The last one stays decoded, as its stretches mostly follow each other.
  std::shared_ptr<const std::vector<float>> recording(size_t file) const {
    const std::scoped_lock lock(mutex_);
    if (!decoded_ || decoded_file_ != file) {
      const std::string& path = recordings_[file].path;
      Waveform audio = decode_audio(*files_.open(path), path);
      check_rate(audio.rate, path);
      decoded_ = std::make_shared<std::vector<float>>(resampled(std::move(audio), rate_).values);
      decoded_file_ = file;
    }
    return decoded_;
  }

  const Files& files_;
  Inputs inputs_;
  const InputSpec& input_;
  std::vector<DataFile> recordings_;
  AudioConfig config_;
  int64_t rate_;
  Shape shape_;
  std::optional<MelSettings> mel_;
  bool is_fixed_ = false;  ///< a shorter stretch is padded with silence
  size_t length_ = 0;
  size_t hop_ = 0;
  std::vector<std::pair<size_t, size_t>> stretches_;  ///< a file, and where its new values start
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const std::vector<float>> decoded_;
  mutable size_t decoded_file_ = 0;
};

}  // namespace

bool may_take_audio(const InputSpec& input) {
  return is_float(input.type) && input.role() == InputRole::data && input.shape &&
         (is_shaped_like_a_waveform(*input.shape) ||
          (input.shape->size() == 3 && (*input.shape)[0] <= 1));
}

std::unique_ptr<Source> open_audio(const Files& files, Inputs inputs, const InputSpec& input,
                                   const GivenData& data, const DataOptions& options,
                                   Remarks& remarks) {
  return std::make_unique<AudioSource>(files, inputs, input, data, options, remarks);
}

}  // namespace quantscope::inline samples
