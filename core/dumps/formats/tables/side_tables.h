#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/dumps/formats/tables/tensor_table.h"

namespace quantscope::dumps {

/// The side files that give scales or shapes by tensors' names, and so suit a dump of any format.
class SideTables {
 public:
  /// Takes those that the user named and those inside the dump, before any reader could mistake
  /// them. Throws InputError if one that the user named is damaged.
  SideTables(DumpListing& listing, Dump& dump);

  /// Once the tensors are listed: adds the tables nearby that name them, and tells the dump what
  /// all of them say. Where two disagree, the first holds.
  void apply(DumpListing& listing, Dump& dump);

 private:
  struct Kind;
  struct Found {
    const Kind* kind;
    std::string path;
    TensorTable table;
  };

  static std::span<const Kind> kinds();
  static const Kind* kind_of(const DumpFile& file);
  void add_nearby(const Kind& kind, DumpListing& listing, Dump& dump);

  std::vector<Found> found_;
};

}  // namespace quantscope::dumps
