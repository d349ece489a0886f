#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace quantscope::jobs {

/// A model or a dump.
struct Comparand {
  std::string path;
  std::string form;  ///< as in ModelSummary; of a dump, also its size
  std::vector<std::string>
      weights;  ///< the paths of a model's external data, or of a speech model's files
  std::vector<std::string> dumped;  ///< those of a dump's files; none for a model
  uint64_t bytes = 0;               ///< of a model and its weights on disk
};

/// Data files that feed one input, or that say themselves which they feed.
struct DataGroup {
  std::string name;         ///< a file or a folder; empty for files from here and there
  std::string description;  ///< "200 images"
  std::vector<std::string> files;
  std::vector<std::string> flags;  ///< the values of --data that give these files
};

struct UnusedFile {
  std::string path;
  std::string reason;
  bool faulty = false;  ///< it cannot be read as what its name says; the reason names it
};

/// Every file appears here, in some role.
struct SortedFiles {
  std::optional<Comparand> reference;
  std::optional<Comparand> candidate;
  std::optional<Comparand> model;  ///< the graph behind two dumps
  std::string map;
  std::vector<std::string> side_files;
  std::vector<std::string> targets;  ///< JSON files that describe a chip
  std::string encodings;             ///< a vendor's, for an audit
  std::vector<DataGroup> data;
  std::string labels;
  /// A tree of samples whose folders may be classes. Only the user knows whether they are labels.
  std::string class_folders;
  /// Tokenizers and the like, which the jobs find by themselves beside a model.
  std::vector<std::string> configs;
  std::vector<UnusedFile> unused;
};

enum class FileRole : uint8_t {
  reference,
  candidate,
  inputs,
  labels,
  map,
  side_file,
  target,
  encodings,
  unused
};

/// The roles that the user has chosen, by the path of a file or a folder.
using ChosenRoles = std::map<std::string, FileRole>;

/// Works out the arguments of `compare` from a heap of files, listed oldest first. The most precise
/// model is the reference, and the newest of the others is the candidate. With fewer than two
/// models, dumps take the sides. A model of more than `most_model_bytes` is not read, and is taken
/// for the most precise if it is the largest.
SortedFiles sort_files(const Files& files, std::span<const std::string> paths,
                       uint64_t most_model_bytes = std::numeric_limits<uint64_t>::max(),
                       const ChosenRoles& chosen = {});

}  // namespace quantscope::jobs
