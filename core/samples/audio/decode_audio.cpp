#include "core/samples/audio/decode_audio.h"

#include <miniaudio.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "core/base/error.h"

namespace quantscope::inline samples {
namespace {

/// Over an hour at 48 kHz. A small FLAC file can hold days of a constant.
constexpr size_t kMostAudioFrames = size_t{1} << 28;
/// Three steps of 16 bits, which dither alone reaches.
constexpr float kSilence = 1e-4F;

}  // namespace

Waveform decode_audio(const File& file, const std::string& path) {
  const std::string bytes = read_all(file);
  const ma_decoder_config config = ma_decoder_config_init(ma_format_f32, 0, 0);
  ma_decoder decoder;
  if (ma_decoder_init_memory(bytes.data(), bytes.size(), &config, &decoder) != MA_SUCCESS) {
    throw InputError(path,
                     bytes.empty() ? "it is empty" : "it is no WAV or FLAC file, or is damaged",
                     "Convert it with 'ffmpeg -i FILE speech.wav'");
  }
  const std::unique_ptr<ma_decoder, decltype(&ma_decoder_uninit)> owner(&decoder,
                                                                        ma_decoder_uninit);
  Waveform audio{.rate = decoder.outputSampleRate};
  const size_t channels = decoder.outputChannels;
  constexpr size_t kFramesAtOnce = 4096;
  std::vector<float> frames(kFramesAtOnce * channels);
  for (ma_uint64 count = kFramesAtOnce; count == kFramesAtOnce;) {
    ma_decoder_read_pcm_frames(&decoder, frames.data(), kFramesAtOnce, &count);
    for (const float* frame = frames.data(); frame < frames.data() + count * channels;
         frame += channels)
      audio.values.push_back(std::reduce(frame, frame + channels) / static_cast<float>(channels));
    if (audio.values.size() > kMostAudioFrames)
      throw InputError(path, "it is too long to hold in memory", "Cut it into shorter files");
  }
  if (audio.values.empty()) throw InputError(path, "it holds no audio", "Give a recording");
  const auto [low, high] = std::ranges::minmax(audio.values);
  if (high - low < 2 * kSilence) {
    throw InputError(path, "it is silent, and silence says nothing of a model's accuracy",
                     "Give a recording like those that the model will hear");
  }
  return audio;
}

}  // namespace quantscope::inline samples
