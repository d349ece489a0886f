#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::inline samples {

/// One channel, from −1 to 1.
struct Waveform {
  std::vector<float> values;
  int64_t rate = 0;
};

/// A WAV or FLAC file, with its channels averaged. Throws InputError if it is malformed, empty or
/// silent.
Waveform decode_audio(const File& file, const std::string& path);

}  // namespace quantscope::inline samples
