#pragma once

#include <memory>
#include <span>

#include "core/compare/comparison.h"

namespace quantscope::compare {

/// The samples of a stream, each with the state that the reference had reached before it. They must
/// outlive the result. Throws InputError if the reference fails.
std::unique_ptr<Samples> with_recorded_state(const Model& reference, const Samples& samples,
                                             std::span<const StateLink> links, const Host& host);

}  // namespace quantscope::compare
