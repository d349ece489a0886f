#pragma once

#include "native/arguments.h"

namespace quantscope {

// Each runs its job, and prints and writes the results. It returns whether all gates passed.

bool run_command(const CompareArguments& arguments);
bool run_command(const QuantizeArguments& arguments);
bool run_command(const TuneArguments& arguments);
bool run_command(const AuditArguments& arguments);
bool run_command(const TransformArguments& arguments);
bool run_command(const InitArguments& arguments);
bool run_command(const DumpArguments& arguments);
bool run_command(const InspectArguments& arguments);
bool run_command(const MergeArguments& arguments);
bool run_command(const ReportArguments& arguments);

}  // namespace quantscope
