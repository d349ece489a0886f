#pragma once

#include "core/passes/pass.h"

namespace quantscope::passes {

/// Among the nodes of some operators, the first use of a constant keeps it, and use k gets a copy
/// named duplicated<name><k>. With `operand`, only uses at that place count.
Rewrite copy_shared_constants(NameSet operators, std::optional<size_t> operand);

}  // namespace quantscope::passes
