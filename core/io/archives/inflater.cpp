#include "core/io/archives/inflater.h"

#include <wuffs-unsupported-snapshot.c>  // its own header, too

#include <algorithm>
#include <limits>
#include <utility>

#include "core/io/archives/archive.h"
#include "core/io/archives/deflate.h"
#include "core/io/byte_order.h"

namespace quantscope::inline io {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B\x08";
constexpr size_t kGzipTrailerSize = 8;

constexpr size_t kStep = 1 << 18;
constexpr uint64_t kFirstSpacing = 1 << 20;
/// Each takes 42 kB.
constexpr size_t kMostRestarts = 1024;
constexpr size_t kMostRecent = 8;

/// Beyond the file's end if the header is cut short.
uint64_t end_of_gzip_header(const File& file, uint64_t start) {
  constexpr uint64_t kHasChecksum = 2;
  constexpr uint64_t kHasExtra = 4;
  constexpr uint64_t kHasName = 8;
  constexpr uint64_t kHasComment = 16;
  const std::string header = read_some(file, start, kStep);
  const uint64_t flags = load_unsigned(header, 3, 1);
  size_t size = 10;
  if ((flags & kHasExtra) != 0) size += 2 + load_unsigned(header, size, 2);
  for (const uint64_t text : {kHasName, kHasComment}) {
    if ((flags & text) != 0) size = std::min(header.find('\0', size), header.size()) + 1;
  }
  return start + size + ((flags & kHasChecksum) != 0 ? 2 : 0);
}

class InflatedFile final : public File {
 public:
  InflatedFile(std::shared_ptr<const Inflater> inflater, uint64_t size, std::string name)
      : inflater_(std::move(inflater)), size_(size), name_(std::move(name)) {}

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    if (inflater_->read(offset, into) != into.size()) {
      throw damaged_archive(name_, "a file does not unpack to the size it declares");
    }
  }

 private:
  std::shared_ptr<const Inflater> inflater_;
  uint64_t size_;
  std::string name_;
};

}  // namespace

struct Inflater::Cursor : End {
  /// Wuffs' decoders point at nothing of their own, so a copy of the bytes is a copy of the state.
  std::vector<uint64_t> state = std::vector<uint64_t>(sizeof__wuffs_deflate__decoder() / 8 + 1);
  uint64_t stream_start = 0;  ///< `produced` at that point: a gzip file may join several streams
  uint32_t crc = 0;
  bool ended = false;

  wuffs_deflate__decoder* decoder() {
    return reinterpret_cast<wuffs_deflate__decoder*>(state.data());
  }
};

bool is_gzip(const File& file) { return read_some(file, 0, kGzipMagic.size()) == kGzipMagic; }

Inflater::Inflater(std::shared_ptr<const File> file, Format format, std::string name)
    : file_(std::move(file)), format_(format), name_(std::move(name)), spacing_(kFirstSpacing) {
  Cursor first;
  start_stream(first);
  restarts_.push_back(std::make_shared<Cursor>(std::move(first)));
}

size_t Inflater::read(uint64_t offset, std::span<std::byte> into) const {
  Cursor cursor = cursor_at(offset);
  const size_t filled = advance(cursor, into);
  const std::scoped_lock lock(mutex_);
  recent_.push_back(std::make_shared<Cursor>(std::move(cursor)));
  if (recent_.size() > kMostRecent) recent_.pop_front();
  return filled;
}

Inflater::End Inflater::find_end() const { return cursor_at(std::numeric_limits<uint64_t>::max()); }

Inflater::Cursor Inflater::cursor_at(uint64_t offset) const {
  SavedCursor nearest;
  {
    const std::scoped_lock lock(mutex_);
    nearest = std::ranges::upper_bound(restarts_, offset, {}, &Cursor::produced)[-1];
    for (const SavedCursor& saved : recent_) {
      if (saved->produced <= offset && saved->produced > nearest->produced) nearest = saved;
    }
  }
  Cursor cursor = *nearest;
  std::vector<std::byte> passed;
  while (cursor.produced < offset && !cursor.ended) {
    passed.resize(std::min<uint64_t>(offset - cursor.produced, kStep));
    advance(cursor, passed);
  }
  return cursor;
}

size_t Inflater::advance(Cursor& cursor, std::span<std::byte> into) const {
  size_t filled = 0;
  while (filled < into.size() && !cursor.ended) {
    filled += decode(cursor, into.subspan(filled, std::min(into.size() - filled, kStep)));
    consider_restart(cursor);
  }
  return filled;
}

size_t Inflater::decode(Cursor& cursor, std::span<std::byte> into) const {
  constexpr size_t kRoomForCodeTables = 1024;
  std::string input = read_some(*file_, cursor.consumed, into.size() + kRoomForCodeTables);
  wuffs_base__io_buffer source = wuffs_base__ptr_u8__reader(
      reinterpret_cast<uint8_t*>(input.data()), input.size(), /*closed=*/false);
  wuffs_base__io_buffer target =
      wuffs_base__ptr_u8__writer(reinterpret_cast<uint8_t*>(into.data()), into.size());
  target.meta.pos = cursor.produced - cursor.stream_start;
  uint8_t scratch[WUFFS_DEFLATE__DECODER_WORKBUF_LEN_MAX_INCL_WORST_CASE];
  const wuffs_base__status status =
      cursor.decoder()->transform_io(&target, &source, {scratch, sizeof(scratch)});
  if (status.is_error()) throw damaged_archive(name_, "its compressed data is invalid");

  cursor.consumed += source.meta.ri;
  cursor.produced += target.meta.wi;
  if (format_ == Format::gzip) {
    cursor.crc = crc32({reinterpret_cast<const char*>(into.data()), target.meta.wi}, cursor.crc);
  }
  if (status.is_ok()) {
    end_stream(cursor);
  } else if (source.meta.ri == 0 && target.meta.wi == 0) {
    cursor.ended = cursor.cut_short = true;
  }
  return target.meta.wi;
}

void Inflater::start_stream(Cursor& cursor) const {
  if (format_ == Format::gzip) cursor.consumed = end_of_gzip_header(*file_, cursor.consumed);
  cursor.stream_start = cursor.produced;
  cursor.crc = 0;
  if (!cursor.decoder()->initialize(sizeof__wuffs_deflate__decoder(), WUFFS_VERSION, 0).is_ok()) {
    throw std::logic_error("Wuffs' header and library differ");
  }
}

void Inflater::end_stream(Cursor& cursor) const {
  cursor.ended = true;
  if (format_ != Format::gzip) return;
  const std::string after =
      read_some(*file_, cursor.consumed, kGzipTrailerSize + kGzipMagic.size());
  cursor.consumed += kGzipTrailerSize;
  cursor.cut_short = after.size() < kGzipTrailerSize;
  if (cursor.cut_short) return;
  if (load_unsigned(after, 0, 4) != cursor.crc) cursor.fails_checksum = true;
  if (after.substr(kGzipTrailerSize) == kGzipMagic) {
    cursor.ended = false;
    start_stream(cursor);
  }
}

void Inflater::consider_restart(const Cursor& cursor) const {
  const std::scoped_lock lock(mutex_);
  if (cursor.produced < restarts_.back()->produced + spacing_) return;
  if (restarts_.size() == kMostRestarts) {
    for (size_t i = 1; i < kMostRestarts / 2; ++i) restarts_[i] = restarts_[2 * i];
    restarts_.resize(kMostRestarts / 2);
    spacing_ *= 2;
  }
  restarts_.push_back(std::make_shared<Cursor>(cursor));
}

std::shared_ptr<const File> inflated_file(std::shared_ptr<const Inflater> inflater, uint64_t size,
                                          std::string name) {
  return std::make_shared<InflatedFile>(std::move(inflater), size, std::move(name));
}

}  // namespace quantscope::inline io
