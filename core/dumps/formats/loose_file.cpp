#include "core/dumps/formats/loose_file.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/io/byte_order.h"
#include "core/io/text.h"
#include "core/samples/data_file.h"

namespace quantscope::dumps {
namespace {

/// An archive keeps so much of each member at hand.
constexpr size_t kHeadSize = 256;
constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kSaveAsNpy = "Save tensors as npy files";

/// A kind of file that is often found beside tensors.
struct OtherFormat {
  std::string_view what;
  std::string_view extensions;
  std::string_view magic;  ///< long enough that no tensor starts with it by chance
  bool may_hold_tensors = false;
};

constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"an image", ".png .bmp .gif .svg .webp .tif .tiff .ppm .pgm", "\x89PNG\r\n\x1A\n"},
    {"an image", ".jpg .jpeg .jfif"},
    {"a model", ".om .rknn .dlc .tflite .engine .plan .trt .xmodel .caffemodel .h5 .onnx_data"},
    {"a PyTorch file", ".pt .pth .ckpt", "", true},
    {"a pickle", ".pkl .pickle", "", true},
    {"a table", ".csv .tsv .xls .xlsx"},
    {"a document", ".pdf .md .rst .html .htm .doc .docx", "%PDF-1."},
    {"a log", ".log"},
    {"a file of settings", ".json .yaml .yml .xml .ini .cfg .config .toml .prototxt .pbtxt"},
    {"a program", ".py .pyc .sh .bat .c .cpp .h .so .dll .exe .elf .o .a", "\177ELF\2\1\1"},
    {"an archive", ".zip .tar .gz .tgz .xz .bz2 .zst .7z .rar", "", true},
    {"a report", ".qscope"},
    {"a Git LFS pointer", "", "version https://git-lfs", true},
});

void refuse_other_formats(const DumpFile& file, std::string_view start) {
  const std::string ending = extension(file.path);
  for (const OtherFormat& other_format : kOtherFormats) {
    if ((!ending.empty() && std::ranges::count(split(other_format.extensions, ' '), ending) > 0) ||
        (!other_format.magic.empty() && start.starts_with(other_format.magic))) {
      const std::string cause = "it is " + std::string(other_format.what) + ", not a tensor";
      if (other_format.may_hold_tensors) throw InputError(file.path, cause, kSaveAsNpy);
      throw StrayFile(file.path, cause, kSaveAsNpy);
    }
  }
}

bool is_named_raw(const DumpFile& file) { return kind_of_file(file.path) == FileKind::raw; }

/// The length of a JSON header, and that header.
bool starts_like_safetensors(std::string_view start) {
  return load_unsigned(start, 4, 4) == 0 && start.size() > 10 && start.substr(8, 2) == "{\"";
}

/// Sizes in field 1, perhaps packed, and then a type in field 2.
bool starts_like_tensor_proto(std::string_view start) {
  size_t at = start.starts_with('\x0A') ? 2 + load_unsigned(start, 1, 1) : 0;
  while (load_unsigned(start, at, 1) == 0x08) {
    while (load_unsigned(start, ++at, 1) >= 0x80) continue;
    ++at;
  }
  const auto type = static_cast<int64_t>(load_unsigned(start, at + 1, 1));
  return load_unsigned(start, at, 1) == 0x10 &&
         element_type_from_onnx(type) != ElementType::undefined;
}

/// A version in field 1, and then the producer, the graph or a field near them.
bool starts_like_model(std::string_view start) {
  constexpr std::string_view kNextFields = "\x12\x1A\x22\x28\x32\x3A\x42";
  return start.size() > 2 && start[0] == '\x08' && load_unsigned(start, 1, 1) < 32 &&
         kNextFields.find(start[2]) != std::string_view::npos;
}

/// A file with the extension of a zip archive is not read as npz, even if it holds arrays.
bool is_npz(const DumpFile& file, std::string_view start) {
  const std::string ending = extension(file.path);
  const bool names_array = start.find(".npy") != std::string_view::npos;
  return ending == ".npz" || (ending != ".zip" && start.starts_with("PK\3\4") && names_array);
}

bool is_text(const DumpFile& file, std::string_view start) {
  // Codes of 8 bits can all be printable.
  if (is_named_raw(file)) return false;
  return extension(file.path) == ".txt" || lower_case(file_name(file.path)).starts_with("readme") ||
         std::ranges::all_of(start, [](char c) {
           return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t';
         });
}

/// Notes and lists of files are text too. Only text that starts with numbers can be damaged.
DumpTensor tensor_in_text(const DumpFile& file, std::string_view start) {
  try {
    return text_tensor(file);
  } catch (const InputError& error) {
    const std::string_view line = start.substr(0, start.find('\n'));
    const bool has_words = std::ranges::any_of(
        lower_case(line), [](char c) { return c >= 'a' && c <= 'z' && c != 'e'; });
    if (has_words) throw StrayFile(file.path, error.cause(), kSaveAsNpy);
    throw;
  }
}

}  // namespace

bool looks_like_tensors(const DumpFile& file) {
  const std::string start = read_some(*file.open(), 0, kHeadSize);
  if (start.starts_with(kNpyMagic) || starts_like_safetensors(start)) return true;
  const std::string ending = extension(file.path);
  if (ending == ".pb") return starts_like_tensor_proto(start);
  return (is_named_raw(file) && !starts_like_model(start)) || ending == ".txt" ||
         ending == ".npy" || ending == ".npz" || ending == ".safetensors";
}

LooseFile read_loose_file(const DumpFile& file) {
  const std::string start = read_some(*file.open(), 0, kHeadSize);
  const std::string ending = extension(file.path);
  if (start.starts_with(kNpyMagic)) return {"npy", {npy_tensor(file)}};
  if (starts_like_safetensors(start)) return read_safetensors(file);
  refuse_other_formats(file, start);
  if (is_npz(file, start)) return read_npz(file);
  if (ending == ".safetensors") return read_safetensors(file);
  if (ending == ".npy") return {"npy", {npy_tensor(file)}};
  if (ending == ".pb") {
    DumpTensor tensor = proto_tensor(file);
    if (tensor.name.empty()) tensor.name = file_stem(file.path);
    return {"TensorProto", {tensor}};
  }
  if (is_text(file, start)) return {"text", {tensor_in_text(file, start)}};
  return {"raw", {raw_tensor(file)}};
}

DumpTensor proto_tensor(const DumpFile& file) {
  const auto [name, values] = load_named_tensor(*file.open(), file.path);
  return {.path = file.path,
          .key = file.path,
          .name = name,
          .type = values.type(),
          .elements = values.size(),
          .shape = values.shape(),
          .read = [file] { return load_tensor(*file.open(), file.path); }};
}

std::string text_start(const DumpFile& file) {
  constexpr size_t kJsonHeadSize = 8192;
  if (extension(file.path) == ".npy") return {};
  try {
    const std::shared_ptr<const File> opened = file.open();
    const auto decode = [&](size_t size) {
      return std::string(trim(read_text_start(*opened, size)));
    };
    const std::string start = decode(kHeadSize);
    return start.starts_with('{') || start.starts_with('[') ? decode(kJsonHeadSize) : start;
  } catch (const InputError&) {
    return {};  // the reader that ends up with the file gives the reason
  }
}

}  // namespace quantscope::dumps
