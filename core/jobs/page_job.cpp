#include "core/jobs/page_job.h"

#include "core/base/error.h"
#include "core/jobs/json_text.h"
#include "core/report/formats/html.h"

namespace quantscope::jobs {

void refuse_foreign_page(const Files& files, const std::string& path) {
  constexpr size_t kHeadBytes = 4096;
  if (files.kind(path) != PathKind::file) return;
  if (read_some(*files.open(path), 0, kHeadBytes).find(report::kGeneratorMark) != std::string::npos)
    return;
  throw InputError(path, "it is a page that Quantscope did not write, and would be replaced",
                   "Give -o a folder of its own");
}

std::string page_json(const std::string& path) { return json_text({{"path", path}}); }

}  // namespace quantscope::jobs
