#include "core/io/packer.h"

namespace quantscope::inline io {

void Packer::pack(std::vector<uint64_t>& counts) {
  constexpr unsigned kMore = 0x80;
  counts.resize(count(counts.size()));
  if (!unread_) {
    for (uint64_t rest : counts) {
      for (; rest >= kMore; rest >>= 7) written_.push_back(static_cast<char>(rest | kMore));
      written_.push_back(static_cast<char>(rest));
    }
    return;
  }
  for (uint64_t& number : counts) {
    number = 0;
    uint8_t byte = kMore;
    for (int shift = 0; (byte & kMore) != 0; shift += 7) {
      require(shift < 64);
      pack(byte);
      number |= uint64_t{byte % kMore} << shift;
    }
  }
}

}  // namespace quantscope::inline io
