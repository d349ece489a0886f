#include <iostream>
#include <new>

#include "core/base/error.h"
#include "core/jobs/verify_passes.h"
#include "core/report/text.h"
#include "native/commands.h"
#include "native/machine.h"

namespace {

enum ExitStatus : uint8_t { kDone, kGateFailed, kBadInput, kOurFault, kInterrupted = 130 };

ExitStatus fail(ExitStatus status, std::string_view message) {
  // Messages quote names from files, which must not steer the terminal.
  std::cerr << "quantscope: " << quantscope::printable(message) << '\n';
  return status;
}

}  // namespace

int main(int count, char** words) {
  using namespace quantscope;
  try {
    tune_allocator();
    const std::optional<Arguments> arguments = parse_arguments(count, words);
    const auto run = [](const auto& command) { return run_command(command); };
    return !arguments || std::visit(run, *arguments) ? kDone : kGateFailed;
  } catch (const InputError& error) {
    return fail(kBadInput, error.what());
  } catch (const PassFailed& error) {
    return fail(kGateFailed, error.what());
  } catch (const Cancelled&) {
    return fail(kInterrupted, "interrupted before there was a result.");
  } catch (const std::bad_alloc&) {
    return fail(kBadInput,
                "out of memory. Try a smaller --memory, fewer --threads or smaller inputs.");
  } catch (const std::exception& error) {
    return fail(kOurFault, std::string("internal error: ") + error.what() + ". Please report it.");
  }
}
