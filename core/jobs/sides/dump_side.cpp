#include "core/jobs/sides/dump_side.h"

#include <format>

#include "core/base/error.h"
#include "core/dumps/open_dump.h"

namespace quantscope::jobs {

dumps::Dump open_dump_side(const std::string& path, const config::CompareRequest& request,
                           const Host& host) {
  host.progress.report("Reading the dump", 0, 0);
  dumps::Dump dump = dumps::open_dump(host.files, path, request.side_files);
  if (const std::optional<int64_t> limit = request.data.samples) {
    if (*limit < 1)
      throw InputError("--samples", "it takes at least one", "Give a count from 1 on");
    dump.has_more_samples = std::cmp_less(*limit, dump.samples.size());
    if (dump.has_more_samples) dump.samples.resize(static_cast<size_t>(*limit));
  }
  return dump;
}

dumps::DumpMap map_in(const config::CompareRequest& request, const Host& host) {
  return request.map.empty() ? dumps::DumpMap{} : dumps::read_dump_map(host.files, request.map);
}

void require_a_layer(const dumps::SteppedModel& model, const dumps::Dump& dump,
                     const dumps::DumpAlignment& alignment) {
  for (size_t step = 0; step < model.size(); ++step) {
    if (alignment.files[step] && !model[step].is_input()) return;
  }
  std::string cause =
      std::format("none of its tensors is a layer's of {}", file_name(model.model().path));
  const auto lost =
      std::ranges::find(dump.skipped, dumps::SkippedFile::Kind::lost, &dumps::SkippedFile::kind);
  if (lost != dump.skipped.end()) {
    throw InputError(
        dump.path, std::format("{}, and '{}' cannot be read ({})", cause, lost->path, lost->reason),
        "Copy or dump it again");
  }
  if (!alignment.unpaired.empty()) {
    cause += std::format(" ('{}': {})", alignment.unpaired[0].name, alignment.unpaired[0].reason);
  }
  throw InputError(dump.path, cause,
                   "Check that it is of this model and that both sides saw the same input, or pair "
                   "its files with --map");
}

}  // namespace quantscope::jobs
