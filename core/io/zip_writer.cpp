#include <algorithm>
#include <initializer_list>

#include "core/io/byte_order.h"
#include "core/io/deflate.h"
#include "core/io/zip.h"
#include "core/io/zip_format.h"

namespace quantscope::inline io {
namespace {

using namespace zip_format;

constexpr uint64_t kDeflateVersion = 20;
constexpr uint64_t kZip64Version = 45;
/// 1 January 1980, the earliest date there is.
constexpr uint64_t kDate = 1 << 5 | 1;

struct Field {
  uint64_t value;
  size_t size;
};

std::string fields(std::initializer_list<Field> list) {
  std::string bytes;
  for (const auto& [value, size] : list) append_little_endian(bytes, value, size);
  return bytes;
}

/// Appends the entry to `archive`, and its header to `directory`.
void append_entry(const NamedBytes& entry, std::string& archive, std::string& directory) {
  const std::string stream = deflate(entry.bytes);
  const uint64_t size = entry.bytes.size();
  const uint64_t offset = archive.size();
  const bool zip64 = std::max<uint64_t>({size, stream.size(), offset}) >= kAllOnes32;
  const auto narrow = [&](uint64_t value) { return Field{zip64 ? kAllOnes32 : value, 4}; };
  const auto extra = [&](const std::string& wide_values) {
    return zip64 ? fields({{kZip64ExtraId, 2}, {wide_values.size(), 2}}) + wide_values : "";
  };

  const Field version{zip64 ? kZip64Version : kDeflateVersion, 2};
  const std::string common =
      fields({version, {kUtf8Flag, 2}, {kDeflated, 2}, {/*time*/ 0, 2}, {kDate, 2}}) +
      fields({{crc32(entry.bytes), 4}, narrow(stream.size()), narrow(size)}) +
      fields({{entry.name.size(), 2}});
  const std::string wide_sizes = fields({{size, 8}, {stream.size(), 8}});

  const std::string local_extra = extra(wide_sizes);
  archive += kLocalHeader;
  archive += common + fields({{local_extra.size(), 2}}) + entry.name + local_extra;
  archive += stream;

  const std::string directory_extra = extra(wide_sizes + fields({{offset, 8}}));
  directory += kDirectoryHeader;
  directory += fields({version}) + common + fields({{directory_extra.size(), 2}});
  directory += fields({{/*comment size, disk*/ 0, 4}, {/*attributes*/ 0, 6}, narrow(offset)});
  directory += entry.name + directory_extra;
}

std::string end_records(uint64_t entries, uint64_t directory_offset, uint64_t directory_size) {
  std::string bytes;
  if (entries >= kAllOnes16 || std::max(directory_offset, directory_size) >= kAllOnes32) {
    constexpr size_t kSizeAfterThisField = kZip64EndSize - 12;
    bytes += kZip64End;
    bytes += fields({{kSizeAfterThisField, 8}, {kZip64Version, 2}, {kZip64Version, 2}});
    bytes += fields({{/*disks*/ 0, 8}, {entries, 8}, {entries, 8}});
    bytes += fields({{directory_size, 8}, {directory_offset, 8}});
    bytes += kZip64Locator;
    bytes += fields({{/*disk*/ 0, 4}, {directory_offset + directory_size, 8}, {/*disks*/ 1, 4}});
  }
  const Field count{std::min(entries, kAllOnes16), 2};
  bytes += kEnd;
  bytes += fields({{/*disks*/ 0, 4}, count, count, {std::min(directory_size, kAllOnes32), 4}});
  bytes += fields({{std::min(directory_offset, kAllOnes32), 4}, {/*comment size*/ 0, 2}});
  return bytes;
}

}  // namespace

std::string write_zip(const std::vector<NamedBytes>& entries) {
  std::string archive;
  std::string directory;
  for (const NamedBytes& entry : entries) append_entry(entry, archive, directory);
  archive += directory + end_records(entries.size(), archive.size(), directory.size());
  return archive;
}

}  // namespace quantscope::inline io
