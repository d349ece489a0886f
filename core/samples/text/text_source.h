#pragma once

#include <memory>

#include "core/samples/given_data.h"
#include "core/samples/source.h"
#include "core/samples/text/language.h"

namespace quantscope::inline samples {

/// Token ids for `ids`, with their mask, token types and labels. A language model gets the text in
/// chunks of equal length, and any other a sentence at a time. Sentences are padded only if the
/// input's length is fixed. The inputs and the language must outlive the result.
std::unique_ptr<Source> open_text(const Files& files, Inputs inputs, const InputSpec& ids,
                                  const GivenData& data, const Language& language,
                                  const DataOptions& options, Remarks& remarks);

}  // namespace quantscope::inline samples
