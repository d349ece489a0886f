#include <algorithm>
#include <format>

#include "core/dumps/formats/writer.h"
#include "core/tensor/npy.h"

namespace quantscope::dumps {
namespace {

constexpr size_t kLongestFileName = 255;
constexpr std::string_view kFolder = "dump_data/onnx/";

class MsprobeWriter final : public DumpWriter {
 public:
  MsprobeWriter(const Graph& graph, uint64_t time) : inputs_(graph.inputs), time_(time) {
    for (const std::string& input : inputs_) entry_of(input);
    for (size_t position = 0; position < graph.nodes.size(); ++position) {
      const Node& node = graph.nodes[position];
      const std::string name = name_of_node(node, position);
      add("input_" + name, node.inputs);
      add(name, node.outputs);
    }
  }

  std::vector<std::string> wanted() const override { return wanted_; }

  std::vector<NamedBytes> files_of(const std::string& name, const Tensor& tensor) const override {
    std::vector<NamedBytes> files;
    const std::string bytes = write_npy(tensor);
    for (const std::string& file : files_.at(name)) {
      files.push_back({std::string(kFolder) + file, bytes});
    }
    if (const auto input = std::ranges::find(inputs_, name); input != inputs_.end()) {
      files.push_back(raw_input_file(input - inputs_.begin(), tensor));
      files.back().name.insert(0, "input/");
    }
    // Every sample is a tree of its own, with its own table of long names.
    if (name == wanted_.front() && !mapping_.empty()) {
      files.push_back({std::string(kFolder) + "mapping.csv", mapping_});
    }
    return files;
  }

 private:
  std::string name_of_node(const Node& node, size_t position) {
    std::string stem = node.name.empty() ? std::format("{}_{}", node.op_type, position) : node.name;
    std::ranges::replace_if(
        stem, [](char c) { return c == '.' || c == '/' || static_cast<uint8_t>(c) < ' '; }, '_');
    std::string name = stem;
    for (size_t copy = 999; !nodes_.insert(name).second; ++copy) {
      name = std::format("{}_{}", stem, copy);
    }
    return name;
  }

  std::vector<std::string>& entry_of(const std::string& tensor) {
    if (!files_.contains(tensor)) wanted_.push_back(tensor);
    return files_[tensor];
  }

  void add(const std::string& stem, const std::vector<std::string>& tensors) {
    for (size_t index = 0; index < tensors.size(); ++index) {
      if (tensors[index].empty()) continue;
      std::string file = std::format("{}.{}.{}.npy", stem, index, ++time_);
      if (file.size() > kLongestFileName) {
        mapping_ += std::format("{}.npy,{}\n", time_, file);
        file = std::format("{}.npy", time_);
      }
      entry_of(tensors[index]).push_back(std::move(file));
    }
  }

  std::vector<std::string> inputs_;
  uint64_t time_;
  NameSet nodes_;
  std::vector<std::string> wanted_;
  ByName<std::vector<std::string>> files_;  ///< by tensor: its writer's, and one for each reader
  std::string mapping_;
};

}  // namespace

std::unique_ptr<DumpWriter> msprobe_writer(const Graph& graph, uint64_t time) {
  return std::make_unique<MsprobeWriter>(graph, time);
}

}  // namespace quantscope::dumps
