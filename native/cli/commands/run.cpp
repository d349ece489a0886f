#include "native/cli/commands/run.h"

#include <new>

#include "core/base/error.h"
#include "core/config/commands.h"
#include "core/passes/verify.h"
#include "native/cli/commands/commands.h"

namespace quantscope::native {

bool run_by_name(std::string_view command, const options::Values& values,
                 const metrics::MetricFunction& metric, Caller& caller) {
  config::Arguments arguments = config::read_arguments(command, values);
  const auto run = [&](auto& each) {
    each.common.metric = metric;
    return run_command(each, caller);
  };
  return std::visit(run, arguments);
}

Conclusion conclusion_of(const std::function<bool()>& work) {
  try {
    return {work() ? Ending::done : Ending::gate_failed};
  } catch (const InputError& error) {
    return {Ending::bad_input, error.what()};
  } catch (const passes::PassFailed& error) {
    return {Ending::gate_failed, error.what()};
  } catch (const Cancelled&) {
    return {Ending::interrupted, "interrupted before there was a result."};
  } catch (const std::bad_alloc&) {
    return {Ending::bad_input,
            "out of memory. Try a smaller --memory, fewer --threads or smaller inputs."};
  } catch (const std::exception& error) {
    return {Ending::our_fault,
            std::string("internal error: ") + error.what() + ". Please report it."};
  }
}

}  // namespace quantscope::native
