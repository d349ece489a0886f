#include "core/jobs/input_files.h"

#include <algorithm>
#include <format>

#include "core/align/input_bridge.h"
#include "core/base/strings.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/io/archives/zip.h"
#include "core/tensor/npy.h"

namespace quantscope::jobs {
namespace {

std::optional<std::string> samples_as_npz(const Samples& samples) {
  constexpr uint64_t kMostBytes = 256 << 20;
  const TensorMap first = samples.load(0).inputs;
  uint64_t bytes = 0;
  for (const auto& [name, tensor] : first) bytes += tensor.bytes().size();
  if (bytes > kMostBytes / samples.size()) return std::nullopt;

  ByName<std::string> stacks;
  for (size_t index = 0; index < samples.size(); ++index) {
    for (const auto& [name, tensor] : samples.load(index).inputs) {
      stacks[name].append(tensor.chars());
    }
  }
  std::vector<NamedBytes> arrays;
  for (const auto& [name, tensor] : first) {
    Shape shape = tensor.shape();
    shape.insert(shape.begin(), static_cast<int64_t>(samples.size()));
    arrays.push_back({name + ".npy", write_npy(Tensor::from_bytes(tensor.type(), std::move(shape),
                                                                  std::move(stacks[name])))});
  }
  return write_zip(arrays);
}

}  // namespace

std::string shapes_of(const Sample& sample, Inputs inputs) {
  std::vector<std::string> entries;
  for (const InputSpec& input : inputs) {
    std::vector<std::string> sizes;
    for (const int64_t size : sample.inputs.at(input.name).shape()) {
      sizes.push_back(std::to_string(size));
    }
    entries.push_back(input.name + ":" + join(sizes, ","));
  }
  return join(entries, ";");
}

std::optional<std::string> random_inputs_of(const config::CompareRequest& request,
                                            const Files& files) {
  std::vector<InputSpec> inputs =
      align::InputBridge(load_model(files, request.reference), load_model(files, request.candidate))
          .shared_specs();
  for (InputSpec& input : inputs) {
    input.is_state = std::ranges::any_of(
        request.state, [&](const std::string& link) { return link.ends_with("=" + input.name); });
  }
  return samples_as_npz(*open_inputs(files, inputs, request.data));
}

}  // namespace quantscope::jobs
