#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

/// A file at "<above>/<sample>/<rest>", where the sample's folder is a prefix and a number.
struct RunFile {
  DumpFile* file;
  std::string above;  ///< empty also if the sample's folder is the dump itself
  std::string sample;
  size_t number;
  std::string rest;
};

/// The files of one run, for tools that make a numbered folder for each inference. Where such
/// folders in several places hold files of the same names, they are several runs: a device's is
/// preferred, and the others are taken off the listing, with a note. Nothing if another reader has
/// found a dump.
std::vector<RunFile> find_run(DumpListing& listing, Dump& dump, std::string_view folder_prefix,
                              std::string_view ending);

}  // namespace quantscope::dumps
