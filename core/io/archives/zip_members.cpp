#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "core/io/archives/deflate.h"
#include "core/io/archives/inflater.h"
#include "core/io/archives/zip.h"
#include "core/io/archives/zip_layout.h"

namespace quantscope::inline io {
namespace {

using namespace zip_format;

/// Sums what is read from the start on, and throws from the read that completes a wrong sum.
class CheckedFile final : public File {
 public:
  CheckedFile(std::shared_ptr<const File> file, uint64_t crc, InputError mismatch)
      : file_(std::move(file)), expected_(crc), mismatch_(std::move(mismatch)) {}

  uint64_t size() const override { return file_->size(); }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    file_->read(offset, into);
    const std::scoped_lock lock(mutex_);
    if (offset <= summed_ && summed_ < offset + into.size()) {
      const std::span<const std::byte> fresh = into.subspan(summed_ - offset);
      crc_ = crc32({reinterpret_cast<const char*>(fresh.data()), fresh.size()}, crc_);
      summed_ += fresh.size();
    }
    if (summed_ == size() && crc_ != expected_) throw InputError(mismatch_);
  }

 private:
  std::shared_ptr<const File> file_;
  uint64_t expected_;
  InputError mismatch_;
  mutable std::mutex mutex_;
  mutable uint64_t summed_ = 0;
  mutable uint32_t crc_ = 0;
};

class MemberOpener {
 public:
  MemberOpener(FileOpener open, std::string name)
      : open_(std::move(open)), name_(std::move(name)) {}

  std::shared_ptr<const File> open(const std::string& path, const Entry& entry) {
    std::shared_ptr<const File> file = Layout{open_(), name_}.stored_bytes(entry, path);
    if (entry.method == kDeflated) {
      file = inflated_file(inflater_for(path, entry, std::move(file)), entry.size, name_);
    }
    return std::make_shared<CheckedFile>(std::move(file), entry.crc,
                                         damaged_archive(name_, path + " fails its checksum"));
  }

 private:
  struct Kept {
    std::string path;
    uint64_t size;
    std::shared_ptr<const Inflater> inflater;
  };

  /// A large member that holds many tensors is opened again for each, and should not have to be
  /// inflated from its start every time. Its restart points take up to 4% of its size.
  std::shared_ptr<const Inflater> inflater_for(const std::string& path, const Entry& entry,
                                               std::shared_ptr<const File> stored) {
    constexpr uint64_t kLarge = 4 << 20;
    constexpr uint64_t kMostKept = 1 << 29;
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(kept_, path, &Kept::path);
    if (found != kept_.end()) return found->inflater;
    auto inflater =
        std::make_shared<const Inflater>(std::move(stored), Inflater::Format::deflate, name_);
    if (entry.size < kLarge || extension(path) == ".npy") return inflater;
    for (kept_size_ += entry.size; kept_size_ > kMostKept && !kept_.empty(); kept_.pop_front()) {
      kept_size_ -= kept_.front().size;
    }
    kept_.push_back({path, entry.size, inflater});
    return inflater;
  }

  FileOpener open_;
  std::string name_;
  std::mutex mutex_;
  std::deque<Kept> kept_;
  uint64_t kept_size_ = 0;
};

}  // namespace

bool is_zip(const File& file) {
  const std::string start = read_some(file, 0, 4);
  return start == kLocalHeader || start == kEnd;
}

Archive list_zip(const FileOpener& open, const std::string& name) {
  const Layout layout{open(), name};
  Archive listed;
  Entries entries;
  try {
    entries = layout.read_directory();
  } catch (const InputError& error) {
    entries = layout.read_local_headers();
    if (entries.empty()) throw;
    listed.damage = error.cause();
  }
  layout.check_limits(entries);
  const auto opener = std::make_shared<MemberOpener>(open, name);
  for (const auto& named : entries) {
    listed.members.push_back(
        {named.first, [opener, named] { return opener->open(named.first, named.second); }});
  }
  return listed;
}

}  // namespace quantscope::inline io
