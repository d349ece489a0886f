#pragma once

#include "native/arguments.h"
#include "native/caller.h"

namespace quantscope {

// Each runs its job, writes the results and hands them to the caller. It returns whether all gates
// passed.

bool run_command(const CompareArguments& arguments, Caller& caller);
bool run_command(const QuantizeArguments& arguments, Caller& caller);
bool run_command(const TuneArguments& arguments, Caller& caller);
bool run_command(const AuditArguments& arguments, Caller& caller);
bool run_command(const TransformArguments& arguments, Caller& caller);
bool run_command(const InitArguments& arguments, Caller& caller);
bool run_command(const DumpArguments& arguments, Caller& caller);
bool run_command(const InspectArguments& arguments, Caller& caller);
bool run_command(const MergeArguments& arguments, Caller& caller);
bool run_command(const ReportArguments& arguments, Caller& caller);
bool run_command(const PageArguments& arguments, Caller& caller);
bool run_command(const VersionArguments& arguments, Caller& caller);

}  // namespace quantscope
