#include <algorithm>

#include "core/base/error.h"
#include "core/dumps/formats/loose_file.h"
#include "core/dumps/paths.h"
#include "core/io/archives/zip.h"
#include "core/io/natural_order.h"

namespace quantscope::dumps {

LooseFile read_npz(const DumpFile& file) {
  Archive archive = list_zip(file.open, file.path);
  std::ranges::sort(archive.members, NaturalOrder(), &ArchiveMember::path);
  LooseFile npz{"npz"};
  if (!archive.damage.empty()) {
    npz.skipped.push_back({file.path, archive.damage + ", so arrays may be missing"});
  }
  if (archive.members.empty()) throw InputError(file.path, "it holds no arrays", "Save it again");
  for (const ArchiveMember& member : archive.members) {
    const std::string name(member.path.ends_with(".npy") ? without_extension(member.path)
                                                         : member.path);
    const DumpFile array{file.path + "#" + name, member.open};
    try {
      npz.tensors.push_back(npy_tensor(array));
      npz.tensors.back().name = name;
    } catch (const InputError& error) {
      npz.skipped.push_back({array.path, error.cause()});
    }
  }
  return npz;
}

}  // namespace quantscope::dumps
