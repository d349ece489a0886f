#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace quantscope::inline base {

/// Something the user can put right: a bad file, flag or combination of them.
/// Any other exception that leaves the core is our own fault.
class InputError : public std::runtime_error {
 public:
  /// Reads "<subject>: <cause>. <next step>." The subject is the file or the flag at fault.
  InputError(std::string_view subject, std::string_view cause, std::string_view next_step);

  /// For where the error costs one file rather than the job.
  const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

/// Unwinds a job after the host asked for it to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

}  // namespace quantscope::inline base
