#include "native/python/lent_files.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/base/error.h"

namespace quantscope::native {
namespace {

/// Python makes a copy of each slice that it gives: keep that copy small.
constexpr size_t kSliceBytes = size_t{16} << 20;

class LentFile final : public File {
 public:
  LentFile(nb::handle listener, std::string path, uint64_t size)
      : listener_(listener), path_(std::move(path)), size_(size) {}

  uint64_t size() const override { return size_; }

  void read(uint64_t offset, std::span<std::byte> into) const override {
    const nb::gil_scoped_acquire gil;
    for (size_t done = 0; done < into.size(); done += kSliceBytes) {
      const size_t count = std::min(into.size() - done, kSliceBytes);
      const auto slice =
          nb::cast<nb::bytes>(listener_.attr("read")(to_python(path_), offset + done, count));
      if (slice.size() != count)
        throw InputError(path_, "it shrank while it was read", "Leave it unchanged during a call");
      std::memcpy(into.data() + done, slice.c_str(), count);
    }
  }

 private:
  nb::handle listener_;
  std::string path_;
  uint64_t size_;
};

}  // namespace

LentFiles::LentFiles(nb::handle listener) : listener_(listener) {
  for (const auto [path, size] : nb::cast<nb::dict>(listener.attr("sizes")))
    sizes_[from_python(path)] = nb::cast<uint64_t>(size);
}

PathKind LentFiles::kind(const std::string& path) const {
  if (sizes_.contains(path)) return PathKind::file;
  const std::string prefix = path + "/";
  const auto next = sizes_.lower_bound(prefix);
  const bool has_entries = next != sizes_.end() && next->first.starts_with(prefix);
  return has_entries ? PathKind::folder : PathKind::missing;
}

std::vector<std::string> LentFiles::list(const std::string& folder) const {
  const std::string prefix = folder + "/";
  std::set<std::string> names;
  for (auto entry = sizes_.lower_bound(prefix);
       entry != sizes_.end() && entry->first.starts_with(prefix); ++entry) {
    const std::string rest = entry->first.substr(prefix.size());
    names.insert(rest.substr(0, rest.find('/')));
  }
  return {names.begin(), names.end()};
}

std::shared_ptr<const File> LentFiles::open(const std::string& path) const {
  const auto found = sizes_.find(path);
  if (found == sizes_.end()) {
    throw InputError(path, "it was a value in another call, and this one does not have it",
                     "Give the value again, or a path");
  }
  return std::make_shared<LentFile>(listener_, path, found->second);
}

}  // namespace quantscope::native
