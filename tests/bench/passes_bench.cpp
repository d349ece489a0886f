// Prints the seconds that onnx_simplify takes on a model in memory, shape inference included.
//
// usage: passes_bench MODEL.onnx

#include <chrono>
#include <iostream>

#include "core/passes/history.h"
#include "native/platform/disk_files.h"
#include "tests/support/real_runtime.h"

namespace quantscope {
namespace {

class Unheard final : public Progress {
 public:
  void report(std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) override {}
};

double seconds_to_simplify(const std::string& path) {
  const native::DiskFiles files;
  const CallingThread thread;
  Unheard progress;
  const Host host{real_runtime(), files, thread, progress, 0};
  const Document document = load_document(files, path);
  const auto began = std::chrono::steady_clock::now();
  const passes::History history = passes::apply_steps(
      document, passes::steps_in(std::vector<std::string>{"simplify"}, ""), host);
  if (history.stopped_by) throw RuntimeError(*history.stopped_by);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace
}  // namespace quantscope

int main(int count, char** words) {
  if (count != 2) return 2;
  std::cout << quantscope::seconds_to_simplify(words[1]) << '\n';
}
