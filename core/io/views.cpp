#include "core/io/views.h"

#include <wuffs-unsupported-snapshot.c>  // its own header, too

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/error.h"

namespace quantscope::inline io {
namespace {

class FileSlice final : public File {
 public:
  FileSlice(std::shared_ptr<const File> whole, ByteRange range, std::string head)
      : whole_(std::move(whole)), range_(range), head_(std::move(head)) {}

  uint64_t size() const override { return range_.size; }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    if (offset + into.size() <= head_.size()) {
      std::ranges::copy(std::as_bytes(std::span(head_)).subspan(offset, into.size()), into.data());
    } else {
      whole_->read(range_.offset + offset, into);
    }
  }

 private:
  std::shared_ptr<const File> whole_;
  ByteRange range_;
  std::string head_;
};

/// Four characters stand for three bytes.
class Base64File final : public File {
 public:
  Base64File(std::shared_ptr<const File> text, std::string name)
      : text_(std::move(text)), name_(std::move(name)) {
    const std::string end = read_some(*text_, std::max<uint64_t>(text_->size(), 2) - 2, 2);
    size_ = (text_->size() - std::ranges::count(end, '=')) * 3 / 4;
  }

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    constexpr size_t kChunk = 3 << 18;
    while (!into.empty()) {
      const size_t lead = offset % 3;
      const size_t count = std::min(into.size(), kChunk);
      const size_t groups = (lead + count + 2) / 3;
      std::string text = read_some(*text_, offset / 3 * 4, groups * 4);
      std::vector<uint8_t> bytes(groups * 3);
      const wuffs_base__transform__output result = wuffs_base__base_64__decode(
          {bytes.data(), bytes.size()}, {reinterpret_cast<uint8_t*>(text.data()), text.size()},
          /*src_closed=*/true, WUFFS_BASE__BASE_64__DECODE_ALLOW_PADDING);
      if (!result.status.is_ok() || result.num_dst < lead + count) {
        throw InputError(name_, "its base64 text is damaged", "Copy it or save it again");
      }
      std::memcpy(into.data(), &bytes[lead], count);
      offset += count;
      into = into.subspan(count);
    }
  }

 private:
  std::shared_ptr<const File> text_;
  std::string name_;
  uint64_t size_;
};

}  // namespace

std::shared_ptr<const File> file_slice(std::shared_ptr<const File> whole, ByteRange range,
                                       std::string head) {
  return std::make_shared<FileSlice>(std::move(whole), range, std::move(head));
}

std::shared_ptr<const File> base64_decoded(std::shared_ptr<const File> text, std::string name) {
  return std::make_shared<Base64File>(std::move(text), std::move(name));
}

}  // namespace quantscope::inline io
