#pragma once

#include "core/config/arguments.h"
#include "native/platform/caller.h"

namespace quantscope::native {

// Each runs its job, writes the results and hands them to the caller. It returns whether all gates
// passed.

bool run_command(const config::CompareArguments& arguments, Caller& caller);
bool run_command(const config::QuantizeArguments& arguments, Caller& caller);
bool run_command(const config::TuneArguments& arguments, Caller& caller);
bool run_command(const config::AuditArguments& arguments, Caller& caller);
bool run_command(const config::TransformArguments& arguments, Caller& caller);
bool run_command(const config::InitArguments& arguments, Caller& caller);
bool run_command(const config::DumpArguments& arguments, Caller& caller);
bool run_command(const config::InspectArguments& arguments, Caller& caller);
bool run_command(const config::MergeArguments& arguments, Caller& caller);
bool run_command(const config::ReportArguments& arguments, Caller& caller);
bool run_command(const config::PageArguments& arguments, Caller& caller);

}  // namespace quantscope::native
