#include "core/io/archives/archive.h"

#include <utility>

#include "core/io/archives/inflater.h"
#include "core/io/archives/tar.h"
#include "core/io/archives/zip.h"

namespace quantscope::inline io {

bool is_archive(const File& file) { return is_zip(file) || is_tar(file) || is_gzip(file); }

Archive list_archive(const FileOpener& open, const std::string& name) {
  std::shared_ptr<const File> file = open();
  return is_zip(*file) && !is_tar(*file) ? list_zip(open, name) : list_tar(std::move(file), name);
}

InputError damaged_archive(std::string_view name, const std::string& detail) {
  return {name, "the archive is damaged: " + detail, "Copy or create it again"};
}

}  // namespace quantscope::inline io
