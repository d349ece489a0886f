#pragma once

#include "native/platform/caller.h"

namespace quantscope::native {

/// Results go to standard output, and all else to standard error.
class Terminal final : public Caller {
 public:
  std::filesystem::path installation() const override;
  bool owns_process() const override { return true; }
  report::TerminalStyle style() const override;
  std::unique_ptr<Progress> progress(bool quiet) const override;

  void print(std::string_view text) override;
  void receive(const Analysis& /*analysis*/, const std::filesystem::path& /*model*/) override {}
  void tell(std::string_view line) override;
};

}  // namespace quantscope::native
