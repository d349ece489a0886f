#include "native/cli/commands/shard_output.h"

#include "core/base/error.h"
#include "core/jobs/shards/shard_file.h"

namespace quantscope::native {
namespace {

std::string path_for(Shard shard, const std::optional<std::string>& output) {
  if (!output || extension(*output) == ".onnx") {
    throw InputError("--shard", "it writes a shard for 'quantscope merge', and no result",
                     "Give -o a folder, or a file that ends in .qshard");
  }
  return extension(*output) == jobs::kShardExtension
             ? *output
             : join_path(*output, jobs::shard_file_name(shard));
}

}  // namespace

ShardOutput::ShardOutput(const std::string& flag, const std::optional<std::string>& output,
                         const config::CommonArguments& common, const DiskFiles& files)
    : shard_(jobs::parse_shard(flag)),
      path_(path_for(shard_, output)),
      common_(common),
      files_(files),
      folder_(folder_for_file(path_, files).value()) {
  if (common.needs_analysis()) {
    throw InputError("--shard",
                     "it has no figures yet for --fail-if, --baseline, --detail or --redact",
                     "Give those to the command that ends the run");
  }
}

void ShardOutput::write(std::string bytes, Caller& caller) const {
  std::vector<NamedBytes> written;
  written.push_back({path_.filename(), std::move(bytes)});
  folder_.write(written, files_);
  if (common_.json) caller.print(jobs::shard_json(shard_, path_) + "\n");
  if (!common_.quiet)
    caller.tell("Wrote " + path_.string() + ". Give all shards to 'quantscope merge'.");
}

}  // namespace quantscope::native
