#include "core/io/archives/zip.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/expectations.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

// Both are from Python's zipfile: a.txt is "hello", stored; d/b.txt is "ab" 20 times, deflated.
const std::string kWithComment = from_hex(
    "504b03041400000000000000210086a61036050000000500000005000000612e74787468656c6c6f504b0304"
    "14000000080000002100135ad4bc070000002800000007000000642f622e7478744b4c4a240a0200504b0102"
    "14031400000000000000210086a610360500000005000000050000000000000000000000800100000000612e"
    "747874504b0102140314000000080000002100135ad4bc070000002800000007000000000000000000000080"
    "0128000000642f622e747874504b05060000000002000200680000005400000004006e6f7465");
const std::string kZip64 = from_hex(
    "504b03042d00000000000000210086a61036ffffffffffffffff05001400612e747874010010000500000000"
    "000000050000000000000068656c6c6f504b03042d000000080000002100135ad4bcffffffffffffffff0700"
    "1400642f622e74787401001000280000000000000007000000000000004b4c4a240a0200504b01022d032d00"
    "000000000000210086a61036ffffffffffffffff050014000000000000000000800100000000612e74787401"
    "00100005000000000000000500000000000000504b01022d032d000000080000002100135ad4bcffffffffff"
    "ffffff07001c0000000000000000008001ffffffff642f622e74787401001800280000000000000007000000"
    "000000003c00000000000000504b06062c000000000000002d002d0000000000000000000200000000000000"
    "020000000000000098000000000000007c00000000000000504b060700000000140100000000000001000000"
    "504b05060000000002000200980000007c0000000000");

std::unique_ptr<Files> unzip(std::string bytes) {
  return open_zip(file_in_memory(std::move(bytes)), "x.zip");
}

std::string read_entry(std::string bytes, const std::string& path) {
  return read_all(*unzip(std::move(bytes))->open(path));
}

/// `kWithComment` with bytes replaced in the directory header of the entry at `path`.
std::string with_header_field(std::string_view path, size_t offset, std::string_view hex) {
  std::string bytes = kWithComment;
  return bytes.replace(bytes.rfind(path) - 46 + offset, hex.size() / 2, from_hex(hex));
}

TEST(Zip, ReadsWhatPythonWrites) {
  for (const std::string& bytes : {kWithComment, kZip64}) {
    const auto files = unzip(bytes);
    EXPECT_THAT(files->list(""), ElementsAre("a.txt", "d"));
    EXPECT_THAT(files->list("d"), ElementsAre("b.txt"));
    EXPECT_EQ(files->kind("d"), PathKind::folder);
    EXPECT_EQ(files->kind("a.txt"), PathKind::file);
    EXPECT_EQ(files->kind("a"), PathKind::missing);
    EXPECT_EQ(read_some(*files->open("a.txt"), 1, 3), "ell");
    EXPECT_EQ(read_all(*files->open("d/b.txt")), "abababababababababababababababababababab");
  }
}

TEST(Zip, ReadsBackWhatItWrites) {
  const std::string text(100'000, 'q');
  const std::string bytes = write_zip({{"empty", ""}, {"层/text", text}, {"/conv/output", "x"}});
  EXPECT_EQ(read_entry(bytes, "/conv/output"), "x");
  EXPECT_LT(bytes.size(), 1000);
  EXPECT_EQ(read_entry(bytes, "empty"), "");
  EXPECT_EQ(read_entry(bytes, "层/text"), text);
  EXPECT_THAT(unzip(write_zip({}))->list(""), ElementsAre());
}

TEST(Zip, WritesZip64ForMoreEntriesThanSixteenBitsCount) {
  std::vector<NamedBytes> entries;
  for (int i = 0; i < 66'000; ++i) entries.push_back({std::to_string(i), "x"});
  const std::string bytes = write_zip(entries);
  EXPECT_EQ(bytes.substr(bytes.size() - 42, 4), "PK\6\7");
  EXPECT_EQ(unzip(bytes)->list("").size(), 66'000);
}

TEST(Zip, ReadsAnEntryBeyondFourGigabytes) {
  constexpr uint64_t kGap = uint64_t{1} << 32;
  class AfterGap final : public File {
   public:
    explicit AfterGap(std::string tail) : tail_(std::move(tail)) {}
    uint64_t size() const override { return kGap + tail_.size(); }
    void read(uint64_t offset, std::span<std::byte> into) const override {
      for (std::byte& byte : into) {
        byte = static_cast<std::byte>(offset < kGap ? 0 : tail_.at(offset - kGap));
        ++offset;
      }
    }

   private:
    std::string tail_;
  };
  // Add 2^32 to the three offsets: of the entry, the directory and the zip64 record.
  std::string bytes = kZip64;
  const size_t record = bytes.find("PK\6\6");
  for (const size_t offset : {record - 8, record + 48, record + 64}) bytes[offset + 4] = 1;
  EXPECT_EQ(open_zip(std::make_shared<AfterGap>(bytes), "x.zip")->open("d/b.txt")->size(), 40);
}

TEST(Zip, RefusesHeadersThatLieAboutSizes) {
  EXPECT_REFUSED(read_entry(with_header_field("a.txt", 24, "06"), "a.txt"), "x.zip",
                 "invalid header");
  EXPECT_REFUSED(read_entry(with_header_field("a.txt", 20, "ffffff7f"), "a.txt"), "invalid header");
  for (const char* size : {"27", "29", "ffffff7f"}) {
    EXPECT_REFUSED(read_entry(with_header_field("d/b.txt", 24, size), "d/b.txt"), "size");
  }
}

TEST(Zip, NamesWhatIsWrong) {
  std::string flipped = kWithComment;
  flipped[flipped.find("hello")] = 'j';
  EXPECT_REFUSED(read_entry(flipped, "a.txt"), "a.txt fails its checksum");
  EXPECT_REFUSED(read_entry(with_header_field("a.txt", 8, "01"), "a.txt"), "encrypted");
  EXPECT_REFUSED(read_entry(with_header_field("a.txt", 10, "0c"), "a.txt"), "method 12");
  EXPECT_REFUSED(read_entry(kWithComment, "c.txt"), "holds no c.txt");
  EXPECT_REFUSED(unzip(kWithComment.substr(0, 100)), "cut short");
  EXPECT_REFUSED(unzip("plain text"), "not a zip archive");
}

TEST(Zip, NoDamagedByteGivesWrongContent) {
  for (size_t at = 0; at < kZip64.size(); ++at) {
    std::string bytes = kZip64;
    bytes[at] = static_cast<char>(~bytes[at]);
    try {
      EXPECT_EQ(read_entry(bytes, "a.txt"), "hello");
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("x.zip: "));
    }
  }
}

}  // namespace
}  // namespace quantscope
