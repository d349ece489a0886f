#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

/// What the zip reader and writer share. An archive is laid out as
///
///   (local header, data)...  directory header...  [zip64 end, zip64 locator]  end
///
/// A 16- or 32-bit field of all ones stands for a 64-bit value in a zip64 record.
namespace quantscope::inline io::zip_format {

inline constexpr std::string_view kLocalHeader = "PK\3\4";
inline constexpr std::string_view kDescriptor = "PK\7\10";
inline constexpr std::string_view kDirectoryHeader = "PK\1\2";
inline constexpr std::string_view kZip64End = "PK\6\6";
inline constexpr std::string_view kZip64Locator = "PK\6\7";
inline constexpr std::string_view kEnd = "PK\5\6";

// The records' sizes, less the names and comments that follow them.
inline constexpr size_t kLocalHeaderSize = 30;
inline constexpr size_t kDirectoryHeaderSize = 46;
inline constexpr size_t kZip64EndSize = 56;
inline constexpr size_t kZip64LocatorSize = 20;
inline constexpr size_t kEndSize = 22;

inline constexpr uint64_t kAllOnes16 = 0xFFFF;
inline constexpr uint64_t kAllOnes32 = 0xFFFF'FFFF;
inline constexpr uint64_t kZip64ExtraId = 1;

inline constexpr uint64_t kStored = 0;
inline constexpr uint64_t kDeflated = 8;

inline constexpr uint64_t kEncryptedFlag = 1;
/// The checksum and the sizes follow the data, in a descriptor.
inline constexpr uint64_t kDescriptorFlag = 1 << 3;
inline constexpr uint64_t kUtf8Flag = 1 << 11;

}  // namespace quantscope::inline io::zip_format
