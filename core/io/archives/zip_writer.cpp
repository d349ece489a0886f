#include <miniz.h>

#include <memory>
#include <new>
#include <stdexcept>

#include "core/io/archives/deflate.h"
#include "core/io/archives/zip.h"

namespace quantscope::inline io {

std::string write_zip(const std::vector<NamedBytes>& entries) {
  mz_zip_archive zip{};
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_end)> closer(&zip, mz_zip_end);
  const auto check = [&](mz_bool succeeded) {
    if (succeeded) return;
    if (zip.m_last_error == MZ_ZIP_ALLOC_FAILED) throw std::bad_alloc();
    throw std::logic_error(mz_zip_get_error_string(zip.m_last_error));
  };
  check(mz_zip_writer_init_heap(&zip, 0, 0));
  for (const auto& [name, bytes] : entries) {
    // libdeflate is several times as fast as miniz's own compressor.
    const std::string stream = deflate(bytes);
    // miniz refuses a leading slash, which the key of an array may have.
    const std::string path = name.starts_with('/') ? "./" + name : name;
    check(mz_zip_writer_add_mem_ex(&zip, path.c_str(), stream.data(), stream.size(), nullptr, 0,
                                   MZ_ZIP_FLAG_COMPRESSED_DATA, bytes.size(), crc32(bytes)));
  }
  void* archive = nullptr;
  size_t size = 0;
  check(mz_zip_writer_finalize_heap_archive(&zip, &archive, &size));
  const std::unique_ptr<void, decltype(&mz_free)> owner(archive, mz_free);
  return {static_cast<const char*>(archive), size};
}

}  // namespace quantscope::inline io
