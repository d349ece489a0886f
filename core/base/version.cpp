#include "core/base/version.h"

namespace quantscope {

std::string_view version() { return QUANTSCOPE_VERSION; }

}  // namespace quantscope
