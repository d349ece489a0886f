#include "core/io/archives/tar.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "core/base/strings.h"
#include "core/io/archives/inflater.h"
#include "core/io/byte_order.h"
#include "core/io/limits.h"

// A tar file is a header block for each member, followed by its data in whole blocks, and at last
// a block of zeros. A name or size that the header cannot hold comes in a member before it.

namespace quantscope::inline io {
namespace {

constexpr size_t kBlock = 512;
/// Enough to tell what a file is, and for the header of an array.
constexpr size_t kHeadSize = 256;
constexpr size_t kLongestExtension = 1 << 20;
constexpr uint64_t kLargestSize = uint64_t{1} << 60;

std::string text_field(std::string_view field) {
  return std::string(field.substr(0, field.find('\0')));
}

std::optional<uint64_t> number_field(std::string_view field) {
  if (field.starts_with('\x80')) return load_unsigned(field, field.size() - 8, 8, std::endian::big);
  const std::string digits(trim(text_field(field)));
  const char* end = digits.data() + digits.size();
  uint64_t value = 0;
  if (std::from_chars(digits.data(), end, value, 8).ptr != end) return std::nullopt;
  return value;
}

bool is_header(std::string_view block) {
  constexpr size_t kSumAt = 148;
  constexpr size_t kSumSize = 8;
  if (block.size() != kBlock) return false;
  uint64_t sum = 0;
  for (size_t i = 0; i < kBlock; ++i) {
    sum += i >= kSumAt && i < kSumAt + kSumSize ? ' ' : static_cast<uint8_t>(block[i]);
  }
  return number_field(block.substr(kSumAt, kSumSize)) == sum;
}

/// By the names that pax gives them.
using Fields = std::map<std::string, std::string, std::less<>>;

/// Each record is "<its own length> <key>=<value>\n".
void add_pax_records(std::string_view rest, Fields& fields) {
  while (!rest.empty()) {
    const size_t space = rest.find(' ');
    const size_t equals = rest.find('=', space);
    const uint64_t length = parse_integer(rest.substr(0, space)).value_or(0);
    if (length > rest.size() || equals == std::string_view::npos || equals + 2 > length) return;
    fields[std::string(rest.substr(space + 1, equals - space - 1))] =
        rest.substr(equals + 1, length - equals - 2);
    rest.remove_prefix(length);
  }
}

class TarLister {
 public:
  TarLister(std::shared_ptr<const File> file, std::string name)
      : name_(std::move(name)), packed_size_(file->size()) {
    if (!is_gzip(*file)) {
      content_ = std::move(file);
      return;
    }
    inflater_ = std::make_shared<Inflater>(std::move(file), Inflater::Format::gzip, name_);
    content_ = inflated_file(inflater_, std::numeric_limits<uint64_t>::max(), name_);
  }

  Archive list() {
    if (!is_header(read(0, kBlock))) {
      throw InputError(name_, "it holds no tar archive, or too little of one",
                       "Unpack it, or pack the folder as zip, tar or tar.gz");
    }
    Archive archive;
    bool fails_checksum = false;
    try {
      while (read_member()) continue;
      fails_checksum = inflater_ && inflater_->find_end().fails_checksum;
    } catch (const InputError& error) {
      archive.damage = error.cause();
    }
    check_limits();  // again, as they are no damage that the other members outlive
    if (fails_checksum) throw damaged_archive(name_, "it fails its checksum");
    for (auto& [path, open] : members_) archive.members.push_back({path, std::move(open)});
    return archive;
  }

 private:
  std::string read(uint64_t offset, size_t limit) const {
    if (!inflater_) return read_some(*content_, offset, limit);
    std::string bytes(limit, '\0');
    bytes.resize(inflater_->read(offset, std::as_writable_bytes(std::span(bytes))));
    return bytes;
  }

  void check_limits() const {
    limit_files(members_.size(), name_);
    if (inflater_) refuse_bomb(packed_size_, next_, name_);
  }

  /// False at the archive's end.
  bool read_member() {
    const std::string block = read(next_, kBlock);
    if (block.size() < kBlock) throw damaged_archive(name_, "it is cut short");
    if (block.find_first_not_of('\0') == std::string::npos) return false;
    const std::string_view header = block;
    const char kind = header[156];
    constexpr int64_t kUnreadable = -1;
    const uint64_t size = fields_.contains("size")
                              ? parse_integer(fields_["size"]).value_or(kUnreadable)
                              : number_field(header.substr(124, 12)).value_or(kUnreadable);
    if (!is_header(header) || size > kLargestSize) {
      throw damaged_archive(name_, "a header in it is unreadable");
    }
    const ByteRange data{next_ + kBlock, size};
    next_ = data.offset + (data.size + kBlock - 1) / kBlock * kBlock;
    check_limits();

    const auto text = [&] {
      return read(data.offset, std::min<uint64_t>(data.size, kLongestExtension));
    };
    switch (kind) {
      case 'x': add_pax_records(text(), fields_); break;
      case 'L': fields_["path"] = text_field(text()); break;
      case 'K': fields_["linkpath"] = text_field(text()); break;
      default: add(header, kind, data, std::exchange(fields_, {}));
    }
    return true;
  }

  void add(std::string_view header, char kind, ByteRange data, Fields fields) {
    const bool has_prefix = text_field(header.substr(257, 6)) == "ustar";
    fields.try_emplace("path", join_path(has_prefix ? text_field(header.substr(345, 155)) : "",
                                         text_field(header.substr(0, 100))));
    fields.try_emplace("linkpath", text_field(header.substr(157, 100)));
    const std::string& path = fields["path"];
    const auto original = members_.find(fields["linkpath"]);

    if (kind == 'S' || fields.contains("GNU.sparse.major") || fields.contains("GNU.sparse.size")) {
      refuse(path, {name_, "it is packed as a sparse file", "Pack it without --sparse"});
    } else if (kind == '1' && original != members_.end()) {
      members_[path] = original->second;
    } else if (kind == '1' || kind == '2') {
      refuse(path, {name_, "it is a link, not a file", "Pack it with --dereference"});
    } else if ((kind == '0' || kind == '\0' || kind == '7') && !path.ends_with('/')) {
      refuse(path, damaged_archive(name_, "this file is cut short"));  // until its end is seen
      std::string head =
          inflater_ ? read(data.offset, std::min<uint64_t>(data.size, kHeadSize)) : "";
      if (data.size > head.size() && read(data.offset + data.size - 1, 1).empty()) return;
      members_[path] = [file = file_slice(content_, data, std::move(head))] { return file; };
    }
  }

  void refuse(const std::string& path, const InputError& error) {
    members_[path] = [error]() -> std::shared_ptr<const File> { throw InputError(error); };
  }

  std::string name_;
  uint64_t packed_size_;
  std::shared_ptr<const Inflater> inflater_;
  std::shared_ptr<const File> content_;
  uint64_t next_ = 0;
  Fields fields_;  ///< for the next member
  std::map<std::string, FileOpener> members_;
};

}  // namespace

bool is_tar(const File& file) { return is_header(read_some(file, 0, kBlock)); }

Archive list_tar(std::shared_ptr<const File> file, const std::string& name) {
  return TarLister(std::move(file), name).list();
}

}  // namespace quantscope::inline io
