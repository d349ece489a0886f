#pragma once

#include "core/samples/audio/decode_audio.h"

namespace quantscope::inline samples {

/// Keeps the frequencies up to 90% of what both rates can hold, and takes 80 dB off those above all
/// of it. Both rates are positive.
Waveform resampled(Waveform audio, int64_t rate);

}  // namespace quantscope::inline samples
