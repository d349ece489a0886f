#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/dumps/dump.h"

// The readers run in order, the most specific first. Each takes the files that it knows from the
// listing, and the plain reader gets the rest.

namespace quantscope::dumps {

struct DumpFile {
  std::string path;  ///< within the dump; of a side file, as the user wrote it
  /// Keeps an archive alive. Throws InputError.
  std::function<std::shared_ptr<const File>()> open;
  bool taken = false;
};

struct DumpListing {
  /// Of the folder, archive or file that the user named: a reader may know it by that.
  std::string name;
  std::vector<DumpFile> files;  ///< at any depth, in natural order: 2 before 10
  /// Those named with --side-file. A reader that uses one marks it as taken.
  std::vector<DumpFile> side_files;
  /// The files directly in the two folders above the dump, as "../name" and "../../name". Vendors
  /// leave maps and scales there. Open only those with the name that the vendor gives them.
  std::vector<DumpFile> nearby;
  /// "trt" for the path "results.json#trt". A reader that heeds it clears it.
  std::string runner;
};

/// Adds what it knows to `dump`, and sets the format if that is still empty. A file that it knows
/// and cannot read goes to `dump.skipped`.
using DumpReader = void (*)(DumpListing& listing, Dump& dump);

/// The sample of that name, which is added if it is new.
DumpSample& sample_named(Dump& dump, const std::string& name);

/// A .npy file, of which only the header is read. `key` and `name` are its path and its name
/// without the extension. Throws InputError.
DumpTensor npy_tensor(const DumpFile& file);
/// Likewise, a headerless file. Throws InputError if it holds no whole number of elements.
DumpTensor raw_tensor(const DumpFile& file, ElementType type = ElementType::undefined);
/// Likewise, numbers in text after `header_lines` lines, which are counted now and parsed later.
/// Whole numbers get the narrowest integer type that holds them, and others float32.
DumpTensor text_tensor(const DumpFile& file, size_t header_lines = 0);

/// For a file that was never meant to hold a tensor, so that nothing is lost without it.
class StrayFile : public InputError {
 public:
  using InputError::InputError;
};

/// Takes the file, and calls `read`. If that throws InputError, the file is skipped for that cause.
void take(DumpFile& file, Dump& dump, const std::function<void()>& read);

}  // namespace quantscope::dumps
