// Nodes and constants on which no output depends are dropped.

#include "core/graph/edit.h"
#include "core/passes/cleanups/cleanups.h"

namespace quantscope::passes {

size_t remove_unused(Model& model, const Runtime& /*runtime*/) { return drop_unused(model.graph); }

}  // namespace quantscope::passes
