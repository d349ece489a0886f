#pragma once

#include "core/analysis/diagnosis.h"
#include "core/search/context.h"

namespace quantscope::search {

/// Sizes, times and accuracy as a deployment on this machine would have them. A model for a chip or
/// a provider gets its size alone, as does any model in a browser. So does one that the runtime
/// fails on with its default options. `samples` fit the reference.
AsDeployed measure_as_deployed(const Deployment& deployment, const Samples& samples,
                               const Host& host);

}  // namespace quantscope::search
