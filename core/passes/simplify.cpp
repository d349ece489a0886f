#include "core/passes/simplify.h"

#include <array>

#include "core/base/strings.h"

namespace quantscope::passes {

std::vector<size_t> clean_up(Model& model, std::span<const Cleanup> cleanups,
                             const Runtime& runtime) {
  std::vector<size_t> removed(cleanups.size());
  for (size_t i = 0, idle = 0; idle < cleanups.size(); i = (i + 1) % cleanups.size()) {
    const size_t count = cleanups[i].run(model, runtime);
    removed[i] += count;
    idle = count > 0 ? 0 : idle + 1;
  }
  return removed;
}

std::vector<PassResult> simplify(Model& model, const Runtime& runtime) {
  // Ordered so that each finds the patterns that the earlier ones expose.
  static constexpr auto kCleanups = std::to_array<Cleanup>({
      {"remove_unused", remove_unused},
      {"fold_constants", fold_constants},
      {"remove_no_ops", remove_no_ops},
      {"fold_scale_and_shift", fold_scale_and_shift},
      {"fold_batch_norm", fold_batch_norms},
  });
  const std::vector<size_t> removed = clean_up(model, kCleanups, runtime);
  std::vector<PassResult> results;
  for (size_t i = 0; i < kCleanups.size(); ++i) {
    if (removed[i] == 0) continue;
    results.push_back({.name = std::string(kCleanups[i].name),
                       .changed = removed[i],
                       .summary = "removed " + counted(removed[i], "node")});
  }
  return results;
}

}  // namespace quantscope::passes
