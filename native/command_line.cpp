#include "native/command_line.h"

#include <new>

#include "core/base/error.h"
#include "core/jobs/verify_passes.h"
#include "native/commands.h"

namespace quantscope {

Conclusion run_command_line(std::span<const std::string> words, const metrics::Metric& metric,
                            Caller& caller) {
  try {
    std::optional<Arguments> arguments = parse_arguments(words);
    const auto run = [&](auto& command) {
      command.common.metric = metric;
      return run_command(command, caller);
    };
    return {!arguments || std::visit(run, *arguments) ? Ending::done : Ending::gate_failed};
  } catch (const InputError& error) {
    return {Ending::bad_input, error.what()};
  } catch (const jobs::PassFailed& error) {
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

}  // namespace quantscope
