#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/files.h"

namespace quantscope::jobs {

// Optimum exports a speech model as a folder, with the encoder and the decoder in files of their
// own. Quantizers add a suffix to both names, such as "_quantized".

struct SpeechFiles {
  std::string encoder;
  std::string decoder;
  /// A decoder for the steps after the first, which was not merged into `decoder`. It is not run.
  std::string later_decoder;
};

/// Whether some of these files are encoders and some decoders.
bool are_speech_files(std::span<const std::string> paths);
bool is_speech_folder(const Files& files, const std::string& path);

/// Where a folder has the plain files and one other version, the reference takes the plain ones and
/// the candidate the others. Throws InputError if there is more to choose from.
SpeechFiles speech_files_in(const Files& files, const std::string& folder, bool is_candidate);

}  // namespace quantscope::jobs
