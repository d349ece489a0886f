#include "core/io/archives/deflate.h"

#include <libdeflate.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace quantscope::inline io {
namespace {

constexpr int kLevel = 6;

template <typename T>
auto own(T* object, void (*free)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return std::unique_ptr<T, decltype(free)>(object, free);
}

}  // namespace

std::string deflate(std::string_view bytes) {
  // Only statistics files are this large, and compressing them well would take as long as gathering
  // them.
  constexpr size_t kHugeBytes = 4 << 20;
  const auto compressor = own(libdeflate_alloc_compressor(bytes.size() > kHugeBytes ? 1 : kLevel),
                              libdeflate_free_compressor);
  // Left unfilled, the room that is not needed takes no memory.
  const size_t room = libdeflate_deflate_compress_bound(compressor.get(), bytes.size());
  const auto stream = own(std::malloc(room), std::free);
  return {static_cast<const char*>(stream.get()),
          libdeflate_deflate_compress(compressor.get(), bytes.data(), bytes.size(), stream.get(),
                                      room)};
}

std::optional<std::string> inflate(std::string_view stream, uint64_t size) {
  // Refuse an impossible size before allocating it.
  if (size / kBestDeflateRatio > stream.size()) return std::nullopt;
  if (size > std::string().max_size()) throw std::bad_alloc();
  const auto decompressor = own(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string bytes(size, '\0');
  const libdeflate_result result = libdeflate_deflate_decompress(
      decompressor.get(), stream.data(), stream.size(), bytes.data(), bytes.size(), nullptr);
  if (result != LIBDEFLATE_SUCCESS) return std::nullopt;
  return bytes;
}

uint32_t crc32(std::string_view bytes, uint32_t so_far) {
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

}  // namespace quantscope::inline io
