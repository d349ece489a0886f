#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "core/io/archives/zip.h"

namespace quantscope::dumps {

/// Turns a model's tensors into the files of one format. Paths are within the dump.
class DumpWriter {
 public:
  virtual ~DumpWriter() = default;

  /// The model's tensors that it needs, in graph order, each once.
  virtual std::vector<std::string> wanted() const = 0;

  /// Whether it has to see every sample, one after the other, before it writes any.
  virtual bool surveys() const { return false; }
  virtual void survey(const std::string& /*name*/, const Tensor& /*tensor*/) {}
  virtual void end_survey() {}

  /// The folder of a sample, which may be the dump itself.
  virtual std::string folder_of(size_t sample, size_t samples) const;
  /// Within the sample's folder. `tensor` is numeric. Threads may call it at once.
  virtual std::vector<NamedBytes> files_of(const std::string& name, const Tensor& tensor) const = 0;
  /// Those that belong to no sample.
  virtual std::vector<NamedBytes> side_files() const { return {}; }
  virtual std::vector<std::string> warnings() const { return {}; }
};

// The graph's types should hold what inference can find.

/// The inputs, and the values of every layer.
std::unique_ptr<DumpWriter> npy_writer(const Graph& graph);
/// Every layer as int8 with its channels last, like the golden dump of DNNDK and Vitis AI.
std::unique_ptr<DumpWriter> dnndk_writer(const Graph& graph);
/// What every node reads and writes, like `msprobe offline_dump`. File names hold a time, in
/// microseconds since 1970, that counts up from `time`.
std::unique_ptr<DumpWriter> msprobe_writer(const Graph& graph, uint64_t time);

/// Gives tensors names that any file system takes, and that differ even where case is ignored.
class FileNames {
 public:
  std::string add(std::string_view name);

 private:
  NameSet taken_;
};

/// "input_0.bin": the elements alone, as vendors' runners take them.
NamedBytes raw_input_file(size_t index, const Tensor& tensor);

}  // namespace quantscope::dumps
