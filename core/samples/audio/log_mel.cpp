// Frames under a periodic Hann window, centred by reflection; their power spectra; triangular
// filters of equal area on Slaney's mel scale up to 8 kHz; and then
//
//   (max(log10(x), the clip's maximum − 8) + 4) / 4

#include "core/samples/audio/log_mel.h"

#include <unsupported/Eigen/FFT>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace quantscope::inline samples {
namespace {

constexpr double kTopHertz = 8000;
/// The scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
constexpr double kBendHertz = 1000;
constexpr double kBendMel = 15;
constexpr double kLeastPower = 1e-10;
constexpr float kDecades = 8;

struct MelFilter {
  size_t first_bin = 0;
  std::vector<double> weights;
};

std::vector<MelFilter> mel_filters(const MelSettings& settings) {
  const double log_step = std::log(6.4) / 27;
  const double top_mel = kBendMel + std::log(kTopHertz / kBendHertz) / log_step;
  const auto corner = [&](size_t index) {
    const double mel =
        top_mel * static_cast<double>(index) / static_cast<double>(settings.bands + 1);
    return kBendHertz * (mel < kBendMel ? mel / kBendMel : std::exp((mel - kBendMel) * log_step));
  };
  std::vector<MelFilter> filters(settings.bands);
  for (size_t band = 0; band < settings.bands; ++band) {
    const double low = corner(band);
    const double peak = corner(band + 1);
    const double high = corner(band + 2);
    for (size_t bin = 0; bin <= settings.window / 2; ++bin) {
      const double hertz = static_cast<double>(bin) * static_cast<double>(settings.rate) /
                           static_cast<double>(settings.window);
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      if (hertz <= low) filters[band].first_bin = bin + 1;
      if (height > 0) filters[band].weights.push_back(height * 2 / (high - low));
    }
  }
  return filters;
}

}  // namespace

std::vector<float> log_mel(std::span<const float> audio, const MelSettings& settings) {
  const std::vector<MelFilter> filters = mel_filters(settings);
  std::vector<double> window(settings.window);
  for (size_t i = 0; i < window.size(); ++i) {
    window[i] = std::pow(
        std::sin(std::numbers::pi * static_cast<double>(i) / static_cast<double>(window.size())),
        2);
  }
  Eigen::FFT<double> transform;
  std::vector<double> frame(window.size());
  std::vector<std::complex<double>> spectrum;
  std::vector<float> features(settings.bands * settings.frames);
  const int64_t last = std::ssize(audio) - 1;
  for (size_t time = 0; time < settings.frames; ++time) {
    for (size_t i = 0; i < frame.size(); ++i) {
      const int64_t at =
          std::abs(static_cast<int64_t>(time * settings.hop + i) - std::ssize(frame) / 2);
      frame[i] = window[i] * audio[last - std::abs(last - at)];
    }
    transform.fwd(spectrum, frame);
    for (size_t band = 0; band < settings.bands; ++band) {
      double power = 0;
      size_t bin = filters[band].first_bin;
      for (const double weight : filters[band].weights)
        power += weight * std::norm(spectrum[bin++]);
      features[band * settings.frames + time] =
          static_cast<float>(std::log10(std::max(power, kLeastPower)));
    }
  }
  const float floor = std::ranges::max(features) - kDecades;
  for (float& value : features) value = (std::max(value, floor) + 4) / 4;
  return features;
}

}  // namespace quantscope::inline samples
