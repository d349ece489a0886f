#include "native/platform/output_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <list>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "native/platform/drafts.h"

namespace quantscope::native {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kChooseAnother = "Write the results elsewhere";

/// A file under a temporary name, which is removed unless it gets its real one.
class Draft {
 public:
  explicit Draft(fs::path target) : target_(std::move(target)), path_(draft_path(target_)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  void write(std::string_view bytes) const {
    const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool written = file >= 0;
    // A private file stays private. Not every file system has modes, so a failure is no error.
    if (struct stat old{}; written && stat(target_.c_str(), &old) == 0)
      fchmod(file, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    while (written && !bytes.empty()) {
      const ssize_t count = ::write(file, bytes.data(), bytes.size());
      written = count > 0;
      if (written) bytes.remove_prefix(static_cast<size_t>(count));
    }
    const std::string problem = written && fsync(file) == 0 ? "" : last_system_error();
    close(file);
    if (!problem.empty()) fail(problem);
  }

  void publish() const {
    if (rename(path_.c_str(), target_.c_str()) != 0) fail(last_system_error());
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(target_.string(), "it cannot be written: " + problem, kChooseAnother);
  }

  fs::path target_;
  fs::path path_;
};

}  // namespace

OutputFolder::OutputFolder(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  fs::path existing = fs::absolute(path_, ignored);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  if (!fs::is_directory(existing, ignored)) {
    throw InputError(path_.string(), "'" + existing.filename().string() + "' is not a folder",
                     kChooseAnother);
  }
  if (access(existing.c_str(), W_OK | X_OK) != 0) {
    throw InputError(path_.string(), last_system_error(), kChooseAnother);
  }
}

bool OutputFolder::lies_in(const fs::path& other) const {
  std::error_code ignored;
  fs::path folder = fs::weakly_canonical(fs::absolute(path_, ignored), ignored);
  while (folder.has_relative_path() && !same_file(folder, other)) folder = folder.parent_path();
  return same_file(folder, other);
}

std::string OutputFolder::paths_of_models(const std::vector<NamedBytes>& files) const {
  std::vector<std::string> paths;
  for (const NamedBytes& file : files) {
    if (extension(file.name) == ".onnx")
      paths.push_back(path_ == "." ? file.name : (path_ / file.name).string());
  }
  return join(paths, " and ");
}

void OutputFolder::refuse_inputs(std::string_view name, const DiskFiles& inputs) const {
  const std::string target = path_ / name;
  if (inputs.was_opened(target)) {
    throw InputError(target, "it is an input, and a result would replace it", kChooseAnother);
  }
  if (inputs.kind(target) == PathKind::folder) {
    throw InputError(target, "it is a folder, where a result belongs", kChooseAnother);
  }
  // Renaming a draft over it would need no more than the right to write to the folder.
  if (struct stat old{}; stat(target.c_str(), &old) == 0 &&
                         (access(target.c_str(), W_OK) != 0 || (old.st_mode & S_IWUSR) == 0)) {
    throw InputError(target, "it is read-only, and a result would replace it",
                     "Make it writable, or write the results elsewhere");
  }
}

void OutputFolder::write(const std::vector<NamedBytes>& files, const DiskFiles& inputs) const {
  for (const NamedBytes& file : files) refuse_inputs(file.name, inputs);
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw InputError(path_.string(), lower_case(error.message()), kChooseAnother);

  // All are written before any is renamed, so that a full disk leaves the last results as they
  // were.
  const HeldSignals held;
  std::list<Draft> drafts;
  for (const NamedBytes& file : files) drafts.emplace_back(path_ / file.name).write(file.bytes);
  for (const Draft& draft : drafts) draft.publish();
}

std::optional<OutputFolder> folder_for_file(const std::filesystem::path& path,
                                            const DiskFiles& inputs) {
  if (path.empty()) return std::nullopt;
  if (!path.has_filename() || inputs.kind(path) == PathKind::folder) {
    throw InputError(path.string(), "it is a folder", "Name a file to write");
  }
  OutputFolder folder(path.has_parent_path() ? path.parent_path() : ".");
  folder.refuse_inputs(path.filename().string(), inputs);
  return folder;
}

}  // namespace quantscope::native
