#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/report/formats/terminal.h"

namespace quantscope::native {

/// Whoever runs a command and hears from it: a terminal, or a Python program.
class Caller {
 public:
  virtual ~Caller() = default;

  /// The folder that holds bin/, lib/ and web/.
  virtual std::filesystem::path installation() const = 0;
  /// Whether the process is Quantscope's own, and with it standard output and Ctrl-C.
  virtual bool owns_process() const = 0;
  /// Inputs that are not on disk, under `kMemoryFolder`. Null if there are none.
  virtual const Files* files_in_memory() const { return nullptr; }
  virtual report::TerminalStyle style() const = 0;
  virtual std::unique_ptr<Progress> progress(bool quiet) const = 0;

  /// The command's result as text. Throws InputError if it does not arrive.
  virtual void print(std::string_view text) = 0;
  /// And as a value, if it is an analysis. `model` is where one was written, or empty.
  virtual void receive(const Analysis& analysis, const std::filesystem::path& model) = 0;
  /// A line beside the result, which may quote the user's files.
  virtual void tell(std::string_view line) = 0;

  std::string runtime_library() const;
  /// The content of viewer.html; empty in a build without the page.
  std::string viewer() const;
};

inline constexpr std::string_view kNoViewer =
    "This build has no page, so the HTML report lacks the interactive viewer.";

}  // namespace quantscope::native
