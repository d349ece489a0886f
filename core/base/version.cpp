#include "core/base/version.h"

namespace quantscope::inline base {

std::string_view version() { return QUANTSCOPE_VERSION; }

}  // namespace quantscope::inline base
