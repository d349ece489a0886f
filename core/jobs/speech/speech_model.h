#pragma once

#include "core/graph/graph.h"

namespace quantscope::jobs {

/// An encoder and a decoder, as they are deployed.
struct SpeechModel {
  /// Throws InputError unless the decoder takes tokens and the encoder's states.
  SpeechModel(Model encoder_model, Model decoder_model);

  /// Both as one model, which reads a whole transcript at once: the form in which they are
  /// compared, diagnosed and edited. The encoder's states stay an output.
  Model joined(std::string path) const;
  /// The inverse, for an edited `joined()`. The other branch of a merged decoder gets the new
  /// weights that both share.
  SpeechModel edited(const Model& joined) const;

  const std::string& states_output() const { return encoder.graph.outputs.front(); }
  const std::string& logits() const { return decoder.graph.outputs.front(); }

  Model encoder;
  Model decoder;
  std::string states_input;
};

}  // namespace quantscope::jobs
