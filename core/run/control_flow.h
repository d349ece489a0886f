#pragma once

#include "core/base/runtime.h"
#include "core/run/simulator.h"

namespace quantscope::inline run {

/// The runtime cannot call a simulator from within an If, a Loop or a Scan. So each such node whose
/// graphs the simulator computes some of gets a kernel, which runs them. The runtime must outlive
/// the kernels.
Kernels control_flow_kernels(const Runtime& runtime, const Model& model,
                             const Simulator& simulator);

}  // namespace quantscope::inline run
