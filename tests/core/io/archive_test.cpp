#include "core/io/archives/archive.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "core/io/archives/zip.h"
#include "tests/support/archives.h"
#include "tests/support/expectations.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Archive list(std::string bytes) {
  return list_archive([file = file_in_memory(std::move(bytes))] { return file; }, "x");
}

/// Each member's bytes, or why it cannot be read.
std::map<std::string, std::string> contents(const Archive& archive) {
  std::map<std::string, std::string> found;
  for (const ArchiveMember& member : archive.members) {
    try {
      found[member.path] = read_all(*member.open());
    } catch (const InputError& error) {
      found[member.path] = error.cause();
    }
  }
  return found;
}

/// Repeats at all distances, so that a decoder which restarts needs its history.
std::string noise(size_t size, uint32_t seed) {
  std::mt19937 random(seed);
  std::string bytes;
  while (bytes.size() < size) {
    for (int i = 0; i < 24; ++i) bytes += static_cast<char>(random());
    const size_t distance = 1 + random() % std::min<size_t>(bytes.size(), 32'000);
    bytes += bytes.substr(bytes.size() - distance, 40);
  }
  return bytes.substr(0, size);
}

class CountingFile final : public File {
 public:
  explicit CountingFile(std::string bytes) : file_(file_in_memory(std::move(bytes))) {}
  uint64_t size() const override { return file_->size(); }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    bytes_read += into.size();
    file_->read(offset, into);
  }

  mutable uint64_t bytes_read = 0;

 private:
  std::shared_ptr<const File> file_;
};

TEST(Tar, ReadsEveryDialectOfNamesAndSizes) {
  const std::string gnu_name(150, 'g');
  const std::string tar = tar_member("d/", "", {.kind = '5'}) + tar_member("short", "1") +
                          tar_member("tail", "2", {.prefix = "head"}) +
                          tar_member("././@LongLink", gnu_name + '\0', {.kind = 'L'}) +
                          tar_member("cut", "3") +
                          tar_member("Pax",
                                     "16 path=pax/层\n"
                                     "9 size=1\n",
                                     {.kind = 'x'}) +
                          tar_member("cut", "4", {.size = "0"}) +
                          tar_member("wide", "5", {.size = from_hex("800000000000000000000001")}) +
                          tar_member("x-hard", "", {.kind = '1', .link = "short"}) +
                          tar_member("x-soft", "", {.kind = '2', .link = "/elsewhere"}) + kTarEnd;
  for (const std::string& bytes :
       {tar, gzip(tar), gzip(tar.substr(0, 700)) + gzip(tar.substr(700))}) {
    const Archive archive = list(bytes);
    EXPECT_EQ(archive.damage, "");
    EXPECT_THAT(contents(archive),
                ElementsAre(Pair(gnu_name, "3"), Pair("head/tail", "2"), Pair("pax/层", "4"),
                            Pair("short", "1"), Pair("wide", "5"), Pair("x-hard", "1"),
                            Pair("x-soft", "it is a link, not a file")));
  }
}

TEST(Tar, ReadsGzipInAnyOrderWithoutStartingOver) {
  constexpr uint32_t kMembers = 32;
  constexpr size_t kSize = 400'000;
  std::string tar;
  std::vector<std::string> members;
  for (uint32_t i = 0; i < kMembers; ++i) {
    tar += tar_member(std::to_string(100 + i), members.emplace_back(noise(kSize, i)));
  }
  const auto file = std::make_shared<CountingFile>(gzip(tar + kTarEnd));
  const Archive archive = list_archive([&] { return file; }, "x");
  file->bytes_read = 0;
  for (uint32_t i = kMembers; i-- > 0;) {
    EXPECT_TRUE(read_all(*archive.members.at(i).open()) == members[i]) << i;
  }
  // Starting over each time would take 16 times the whole.
  EXPECT_LT(file->bytes_read, 4 * tar.size());
}

TEST(Archive, SavesWhatPrecedesACut) {
  const std::string first = noise(3000, 1);
  const std::string second = noise(90'000, 2);
  const std::string tar = tar_member("a", first) + tar_member("b", second) + kTarEnd;
  for (const std::string& whole :
       {tar, gzip(tar), write_zip({{"a", first}, {"b", second}}),
        streamed_zip_member("a", first) + streamed_zip_member("b", second)}) {
    const Archive archive = list(whole.substr(0, whole.size() / 2));
    EXPECT_THAT(archive.damage, HasSubstr("cut short"));
    EXPECT_THAT(contents(archive), ElementsAre(Pair("a", first), Pair("b", HasSubstr("damaged"))));
  }
}

TEST(Archive, NoticesAWrongChecksum) {
  std::string packed = gzip(tar_member("a", "1") + kTarEnd);
  packed[packed.size() - 8] ^= 1;
  EXPECT_REFUSED(list(packed), "x: the archive is damaged: it fails its checksum");

  std::string zip = write_zip({{"a", "1"}, {"b", "2"}});
  zip[zip.find("PK\1\2") + 16] ^= 1;
  EXPECT_THAT(contents(list(zip)),
              ElementsAre(Pair("a", HasSubstr("a fails its checksum")), Pair("b", "2")));
}

TEST(Archive, RefusesGzipWithoutTar) {
  EXPECT_REFUSED(list(gzip(noise(2000, 1))), "it holds no tar archive");
}

TEST(Base64, DecodesAnyPart) {
  // From RFC 4648.
  const auto decoded = base64_decoded(file_in_memory("Zm9vYmE="), "x");
  EXPECT_EQ(read_all(*decoded), "fooba");
  EXPECT_EQ(read_some(*decoded, 2, 2), "ob");
  EXPECT_REFUSED(read_all(*base64_decoded(file_in_memory("Zm*v"), "x")), "base64 text is damaged");
}

}  // namespace
}  // namespace quantscope
