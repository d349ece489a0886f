#include "core/jobs/intake/file_kinds.h"

#include <algorithm>
#include <array>

#include "core/base/files.h"
#include "core/base/strings.h"

namespace quantscope::jobs {
namespace {

struct ForeignFormat {
  std::string_view extensions;
  std::string_view advice;
};

constexpr auto kForeignFormats = std::to_array<ForeignFormat>({
    {".tflite", "a TensorFlow Lite model. Convert it with tf2onnx, and add the .onnx file"},
    {".pt .pth .ckpt .pte .pt2", "a PyTorch file. Export the model with torch.onnx.export"},
    {".h5 .keras", "a Keras model. Convert it with tf2onnx, and add the .onnx file"},
    {".safetensors .gguf", "weights without an ONNX graph. Export the model with Optimum"},
    {".pdmodel .pdiparams", "a PaddlePaddle model. Convert it with paddle2onnx"},
    {".ort", "a model in ONNX Runtime's own format. Add the .onnx file that it was made from"},
    {".engine .plan .trt .rknn .dlc .om .hef .xmodel .mlmodel",
     "a model compiled for a device. Add the .onnx file that it was made from, and a dump of the "
     "device's tensors"},
    {".mp4 .mov .avi .mkv .webm", "a video. Add some of its frames as images"},
    {".heic .heif .avif .jxl .svg",
     "an image in a format that is not read. Save it as PNG or JPEG"},
    {".mp3 .m4a .aac .ogg .opus", "audio in a format that is not read. Save it as WAV or FLAC"},
    {".xlsx .xls .ods .parquet", "a table in a format that is not read. Save it as CSV"},
    {".7z .rar", "an archive in a format that is not read. Unpack it, and add the folder"},
});

}  // namespace

std::string advice_on(std::string_view path) {
  for (const auto& [extensions, advice] : kForeignFormats) {
    if (std::ranges::contains(split(extensions, ' '), extension(path))) return std::string(advice);
  }
  return "not a model, a dump, data or labels. If it is one of those, choose its role";
}

}  // namespace quantscope::jobs
