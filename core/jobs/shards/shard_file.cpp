// A zip of a manifest, which every version can read, and of packed bytes, which only the same can.

#include "core/jobs/shards/shard_file.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/io/archives/zip.h"
#include "core/io/limits.h"
#include "core/io/packer.h"
#include "core/jobs/json_text.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

constexpr const char* kFormat = "quantscope-shard";
/// Raised by any change to what is packed.
constexpr int kVersion = 3;
constexpr const char* kManifestFile = "manifest.json";
constexpr const char* kHeaderFile = "header";
constexpr const char* kTalliesFile = "tallies";
constexpr int64_t kMostShards = 100'000;

void pack_header(Packer& packer, RunIdentity& identity, Shard& shard) {
  packer(identity.kind, identity.request, identity.facts, shard.number, shard.count);
  Packer::require(shard.number >= 1 && shard.number <= shard.count && shard.count <= kMostShards &&
                  identity.kind <= ShardKind::calibration);
}

std::unique_ptr<Files> open_archive(const std::string& path, const Files& files) {
  const auto foreign = [&] {
    return InputError(path, "it is not a shard", "Give the .qshard files that --shard wrote");
  };
  std::shared_ptr<const File> file = files.open(path);
  if (!is_zip(*file)) throw foreign();
  std::unique_ptr<Files> archive = open_zip(std::move(file), path);
  for (const char* name : {kManifestFile, kHeaderFile, kTalliesFile}) {
    if (archive->kind(name) != PathKind::file) throw foreign();
  }
  const std::string text = read_all(*archive->open(kManifestFile));
  Json manifest = Json::parse(limited_json(text, path, kMostConfigValues), nullptr, false);
  if (!manifest.is_object() || manifest["format"] != kFormat) throw foreign();
  if (manifest["version"] != kVersion || manifest["written_by"] != version()) {
    throw InputError(path,
                     "another version of Quantscope wrote it: " + manifest["written_by"].dump(),
                     "Merge it with that version, or run the shard again");
  }
  return archive;
}

std::vector<std::string> files_in(const std::vector<std::string>& paths, const Files& files) {
  std::vector<std::string> found;
  for (const std::string& path : paths) {
    if (files.kind(path) != PathKind::folder) {
      found.push_back(path);
      continue;
    }
    std::vector<std::string> names = files.list(path);
    std::erase_if(names,
                  [](const std::string& name) { return extension(name) != kShardExtension; });
    if (names.empty())
      throw InputError(path, "it holds no .qshard file", "Give the folder that --shard wrote to");
    std::ranges::sort(names);
    for (const std::string& name : names) found.push_back(join_path(path, name));
  }
  return found;
}

void refuse_gaps(const std::vector<PackedShard>& shards) {
  const uint64_t count = shards.front().shard.count;
  std::vector<std::string> missing;
  auto next = shards.begin();
  for (uint64_t number = 1; number <= count; ++number) {
    if (next == shards.end() || next->shard.number != number) {
      missing.push_back(std::format("{}/{}", number, count));
    } else if (++next != shards.end() && next->shard.number == number) {
      throw InputError(
          next->path,
          std::format("shard {}/{} is repeated: {} is it too", number, count, next[-1].path),
          "Give each shard once");
    }
  }
  if (missing.empty()) return;
  throw InputError("merge",
                   std::format("{} of {} missing: {}", counted(missing.size(), "shard"), count,
                               first_few(missing)),
                   "Run them, and give all of them");
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const int64_t number = parse_integer(parts.front()).value_or(0);
  const int64_t count = parts.size() == 2 ? parse_integer(parts.back()).value_or(0) : 0;
  if (number < 1 || number > count || count > kMostShards) {
    throw InputError("--shard " + text, "it is not I/N with I from 1 to N",
                     std::format("Write it like 2/8, with N at most {}", kMostShards));
  }
  return {static_cast<uint64_t>(number), static_cast<uint64_t>(count)};
}

std::string shard_file_name(Shard shard) {
  return std::format("shard-{}-of-{}{}", shard.number, shard.count, kShardExtension);
}

RunIdentity RunIdentity::of(ShardKind kind, ByName<std::string> facts, const Host& host) {
  facts["the runtime"] = host.runtime.description();
  facts["the provider"] = host.runtime.provider().value_or(Provider{"none"}).name;
  return {kind, "", std::move(facts)};
}

void RunIdentity::refuse_unless_same(const RunIdentity& other, const std::string& path,
                                     const std::string& other_name) const {
  const auto refuse = [&](const std::string& difference) {
    throw InputError(
        path,
        std::format("it is a foreign shard, not of the same run as {}: {}", other_name, difference),
        "Give every shard the same models, data and flags");
  };
  if (kind != other.kind) refuse("one is of a comparison, and one of a calibration");
  for (const auto& [name, value] : facts) {
    const std::string theirs = other.facts.contains(name) ? other.facts.at(name) : "none";
    if (value != theirs) refuse(std::format("{} is {} against {}", name, value, theirs));
  }
  if (request != other.request) refuse("its paths or flags differ");
}

std::string write_shard(RunIdentity identity, Shard shard, std::string tallies) {
  Packer header;
  pack_header(header, identity, shard);
  const Json manifest = {{"format", kFormat}, {"version", kVersion}, {"written_by", version()}};
  std::vector<NamedBytes> files = {{kManifestFile, manifest.dump()},
                                   {kHeaderFile, std::move(header).take()}};
  files.push_back({kTalliesFile, std::move(tallies)});
  return write_zip(files);
}

ShardSet open_shards(const std::vector<std::string>& paths, const Files& files) {
  ShardSet set;
  for (const std::string& path : files_in(paths, files)) {
    RunIdentity identity;
    Shard shard;
    try {
      const std::string bytes = read_all(*open_archive(path, files)->open(kHeaderFile));
      Packer header(bytes);
      pack_header(header, identity, shard);
    } catch (const Packer::Mismatch&) {
      throw InputError(path, "it is damaged", "Run the shard again");
    }
    identity.facts["the number of shards"] = std::to_string(shard.count);
    if (set.shards.empty()) {
      set.identity = identity;
    } else {
      identity.refuse_unless_same(set.identity, path, set.shards.front().path);
    }
    set.shards.push_back({path, shard, [path, &files] {
                            return read_all(*open_archive(path, files)->open(kTalliesFile));
                          }});
  }
  std::ranges::stable_sort(set.shards, {},
                           [](const PackedShard& each) { return each.shard.number; });
  refuse_gaps(set.shards);
  set.identity.facts.erase("the number of shards");
  return set;
}

std::string shard_json(Shard shard, const std::string& path) {
  return json_text({{"shard", shard.number}, {"shards", shard.count}, {"path", path}});
}

}  // namespace quantscope::jobs
