#include <algorithm>

#include "core/dumps/formats/writer.h"
#include "core/encodings/lifting/lift.h"
#include "core/graph/layers.h"
#include "core/tensor/npy.h"

namespace quantscope::dumps {
namespace {

class NpyWriter final : public DumpWriter {
 public:
  explicit NpyWriter(const Graph& graph) {
    // Inputs are written as they were fed, so that they can be fed again.
    for (const std::string& input : graph.inputs) add(input, input, std::nullopt);
    const Lifted lifted = lift(graph);
    const std::vector<std::string>& outputs = lifted.graph.outputs;
    for (const Layer& layer : find_layers(lifted.graph)) {
      if (layer.is_input()) continue;
      const Stored& stored = lifted.stored.at(layer.tensor);
      const auto output = std::ranges::find(outputs, layer.tensor);
      add(stored.tap,
          output == outputs.end() ? layer.tensor : graph.outputs[output - outputs.begin()],
          stored.encoding);
    }
  }

  std::vector<std::string> wanted() const override { return wanted_; }

  std::vector<NamedBytes> files_of(const std::string& name, const Tensor& tensor) const override {
    const auto& [file, encoding] = entries_.at(name);
    const bool holds_codes =
        encoding && is_integer(tensor.type()) && encoding->fits(tensor.shape());
    return {{file, write_npy(holds_codes ? dequantize(tensor, *encoding) : tensor)}};
  }

 private:
  struct Entry {
    std::string file;
    std::optional<Encoding> encoding;
  };

  void add(const std::string& tap, const std::string& name, std::optional<Encoding> encoding) {
    wanted_.push_back(tap);
    entries_.emplace(tap, Entry{names_.add(name) + ".npy", std::move(encoding)});
  }

  FileNames names_;
  std::vector<std::string> wanted_;
  ByName<Entry> entries_;
};

}  // namespace

std::unique_ptr<DumpWriter> npy_writer(const Graph& graph) {
  return std::make_unique<NpyWriter>(graph);
}

}  // namespace quantscope::dumps
