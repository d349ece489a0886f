#include "core/dumps/formats/listing.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/loose_file.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/paths.h"
#include "core/io/archives/archive.h"
#include "core/io/limits.h"
#include "core/io/natural_order.h"

namespace quantscope::dumps {
namespace {

/// What file managers and version control leave behind. Other names may start with a dot: a
/// tensor's can.
bool is_system_file(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".directory", ".svn", ".hg",
       "__pycache__", ".ipynb_checkpoints"});
  return name.starts_with("._") || name.starts_with(".git") || std::ranges::count(kNames, name) > 0;
}

DumpFile file_at(const Files& files, std::string location, std::string path) {
  return {std::move(path), [&files, at = std::move(location)] { return files.open(at); }};
}

/// Hosts do not distinguish links from folders. A link to a folder above it is recognized by the
/// end of the path repeating without limit.
bool leads_back(const Files& files, const std::string& folder) {
  std::string lap;
  const std::vector<std::string_view> parts = split(folder, '/');
  for (auto part = parts.rbegin(); part != parts.rend() && *part != ".."; ++part) {
    lap.insert(0, "/" + std::string(*part));
    if (files.kind(folder + lap + lap + lap + lap) == PathKind::folder) return true;
  }
  return false;
}

/// The folder of a sample or of a device's run, as opposed to one that a tool makes just in case.
bool should_hold_tensors(std::string_view folder) {
  const std::string_view name = file_name(folder);
  return names_device_run(name) ||
         (name.find_last_of("0123456789") == name.size() - 1 && !names_reference_run(folder));
}

std::vector<DumpFile> files_under(const Files& files, const std::string& top,
                                  std::vector<SkippedFile>& skipped) {
  std::vector<DumpFile> found;
  std::vector<std::string> pending = files.list(top);
  for (size_t visited = 0; !pending.empty(); ++visited) {
    limit_files(visited, top);
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const std::string location = join_path(top, path);
    if (is_system_file(file_name(path))) continue;
    if (files.kind(location) != PathKind::folder) {
      found.push_back(file_at(files, location, path));
    } else if (leads_back(files, location)) {
      skipped.push_back({path, "it links back to a folder above it", SkippedFile::Kind::stray});
    } else {
      try {
        const std::vector<std::string> names = files.list(location);
        for (const std::string& name : names) pending.push_back(path + "/" + name);
        if (names.empty() && should_hold_tensors(path)) skipped.push_back({path, "it is empty"});
      } catch (const InputError& error) {
        skipped.push_back({path, error.cause()});
      }
    }
  }
  return found;
}

/// Without empty parts and ".". Nothing for litter.
std::optional<std::string> tidy_member_path(std::string_view path) {
  std::string tidy;
  for (const std::string_view part : split(path, '/')) {
    if (is_system_file(part)) return std::nullopt;
    if (!part.empty() && part != ".") tidy = join_path(tidy, part);
  }
  return tidy;
}

/// Nothing is unpacked to disk here, but it would be by whoever opens the archive next.
void refuse_escape(std::string_view path, const std::string& archive) {
  if (std::ranges::count(split(path, '/'), "..") == 0) return;
  throw InputError(archive, "the path '" + std::string(path) + "' in it leaves its folder",
                   "Pack the dump's folder from within, or from the folder above it");
}

/// An archive of one folder stands for that folder.
void enter_only_folder(DumpListing& listing) {
  if (listing.files.empty()) return;
  const std::string folder(split(listing.files.front().path, '/').front());
  const auto is_inside = [&](const DumpFile& file) { return file.path.starts_with(folder + "/"); };
  if (!std::ranges::all_of(listing.files, is_inside)) return;
  for (DumpFile& file : listing.files) file.path.erase(0, folder.size() + 1);
  listing.name = folder;
}

std::string archive_stem(std::string_view path) {
  const std::string_view stem = without_extension(path);
  return std::string(extension(stem) == ".tar" ? without_extension(stem) : stem);
}

void unpack(const DumpFile& file, const std::string& location, DumpListing& listing,
            std::vector<SkippedFile>& skipped) {
  Archive archive = list_archive(file.open, location);
  if (!archive.damage.empty()) {
    skipped.push_back({file.path, archive.damage + ", so files may be missing"});
  }
  for (ArchiveMember& member : archive.members) {
    refuse_escape(member.path, location);
    if (std::optional<std::string> path = tidy_member_path(member.path)) {
      listing.files.push_back({std::move(*path), std::move(member.open)});
    }
  }
  listing.name = archive_stem(file_name(file.path));
  enter_only_folder(listing);
}

bool names_archive(const DumpFile& file) {
  constexpr auto kEndings = std::to_array<std::string_view>({".zip", ".tar", ".gz", ".tgz"});
  return std::ranges::count(kEndings, extension(file.path)) > 0;
}

/// An archive that was unpacked where it lies adds nothing.
void drop_unpacked_archives(DumpListing& listing, std::vector<SkippedFile>& skipped) {
  std::vector<DumpFile> kept;
  for (const DumpFile& file : listing.files) {
    const auto is_unpacked = [folder = archive_stem(file.path) + "/"](const DumpFile& other) {
      return other.path.starts_with(folder);
    };
    if (names_archive(file) && std::ranges::any_of(listing.files, is_unpacked)) {
      skipped.push_back({file.path, "it is an archive, and the folder of its name was read",
                         SkippedFile::Kind::stray});
    } else {
      kept.push_back(file);
    }
  }
  listing.files = std::move(kept);
}

/// The folder's one archive, if the tensors beside it can be the inputs of a dump in it.
std::optional<DumpFile> packed_dump(const DumpListing& listing) {
  constexpr size_t kMostInputs = 4;
  if (std::ranges::count_if(listing.files, names_archive) != 1) return std::nullopt;
  const DumpFile& archive = *std::ranges::find_if(listing.files, names_archive);
  size_t others = 0;
  try {
    for (const DumpFile& file : listing.files) {
      if (names_archive(file) || lower_case(file.path).starts_with("input")) continue;
      if (!looks_like_tensors(file)) continue;
      if (++others > kMostInputs || !parent_folder(file.path).empty()) return std::nullopt;
    }
    return is_archive(*archive.open()) ? std::optional(archive) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // the reader that gets the file gives the reason
  }
}

/// The archive's files take its place, under the paths that they have if it is named itself.
void unpack_beside(const DumpFile& archive, const std::string& folder, DumpListing& listing,
                   std::vector<SkippedFile>& skipped) {
  std::vector<DumpFile> beside = std::exchange(listing.files, {});
  unpack(archive, join_path(folder, archive.path), listing, skipped);
  for (DumpFile& file : beside) {
    if (file.path == archive.path) continue;
    if (std::ranges::count(listing.files, file.path, &DumpFile::path) > 0)
      file.path.insert(0, "../");
    listing.files.push_back(std::move(file));
  }
}

std::string folder_above(const std::string& path) {
  const std::string_view name = file_name(path);
  if (name.empty() || name == "." || name == "..") return join_path(path, "..");
  return std::string(parent_folder(path));
}

std::vector<std::string> names_if_allowed(const Files& files, const std::string& folder) {
  try {
    const std::string listed = folder.empty() && files.kind(".") == PathKind::folder ? "." : folder;
    return files.list(listed);
  } catch (const InputError&) {
    return {};  // the user did not ask for this folder
  }
}

std::vector<DumpFile> files_near(const Files& files, std::string path) {
  std::vector<DumpFile> found;
  for (const std::string prefix : {"../", "../../"}) {
    path = folder_above(path);
    std::vector<std::string> names = names_if_allowed(files, path);
    std::ranges::sort(names, NaturalOrder());
    for (const std::string& name : names) {
      const std::string location = join_path(path, name);
      if (!is_system_file(name) && files.kind(location) == PathKind::file) {
        found.push_back(file_at(files, location, prefix + name));
      }
    }
  }
  return found;
}

PathKind kind_of_existing(const Files& files, const std::string& path) {
  const PathKind kind = files.kind(path);
  if (kind == PathKind::missing) throw InputError(path, "no such file or folder", "Check the path");
  return kind;
}

}  // namespace

DumpListing list_dump_files(const Files& files, const std::string& path,
                            std::vector<SkippedFile>& skipped) {
  const std::string top = path.substr(0, std::max<size_t>(path.find_last_not_of('/') + 1, 1));
  DumpListing listing{.name = std::string(file_name(top))};
  if (kind_of_existing(files, top) == PathKind::folder) {
    listing.files = files_under(files, top, skipped);
    drop_unpacked_archives(listing, skipped);
    if (const auto archive = packed_dump(listing)) unpack_beside(*archive, top, listing, skipped);
  } else if (const DumpFile file = file_at(files, top, listing.name);
             extension(top) != ".npz" && is_archive(*file.open())) {
    unpack(file, top, listing, skipped);
  } else {
    listing.files = {file};
  }
  std::ranges::sort(listing.files, NaturalOrder(), &DumpFile::path);
  listing.nearby = files_near(files, top);
  return listing;
}

std::vector<DumpFile> gather_side_files(const Files& files, const std::string& path) {
  if (kind_of_existing(files, path) == PathKind::file) return {file_at(files, path, path)};
  std::vector<SkippedFile> unlisted;
  std::vector<DumpFile> found = files_under(files, path, unlisted);
  std::ranges::sort(found, NaturalOrder(), &DumpFile::path);
  for (DumpFile& file : found) file.path = join_path(path, file.path);
  return found;
}

}  // namespace quantscope::dumps
