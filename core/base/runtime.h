#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace quantscope::inline base {

/// A tensor as it crosses to and from a runtime: dense, in row-major order.
struct RawTensor {
  /// ONNX's number for it. 0 stands for a value that is not a tensor of numbers.
  int element_type = 0;
  std::vector<int64_t> shape;
  std::shared_ptr<const std::byte> data;
};

struct NamedTensor {
  std::string name;
  RawTensor tensor;
};

struct SessionRequest {
  /// A serialized ModelProto.
  std::string model;
  /// The model's external initializers: the one at index i has the location "i", at offset 0.
  std::vector<NamedTensor> weights;
  /// All of the runtime's graph optimizations, or none.
  bool optimize = true;
  /// ONNX Runtime's session configuration entries.
  std::vector<std::pair<std::string, std::string>> config;
  /// On the runtime's `provider()` rather than the CPU.
  bool on_provider = false;
  /// Time each kernel until `Session::end_profile`.
  bool profile = false;
};

/// An execution provider, such as an NPU's.
struct Provider {
  std::string name;
  std::map<std::string, std::string> options;
};

struct PlacedNode {
  std::string name;
  std::string op_type;
};

/// Where a session's nodes run, after the runtime's own rewrites.
struct Placement {
  size_t on_provider = 0;
  std::vector<PlacedNode> on_cpu;
};

/// The runtime refused a model or failed to run it; the message is its own.
class RuntimeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A loaded model. Each run stays on the calling thread, and several threads may run at once.
class Session {
 public:
  virtual ~Session() = default;

  virtual std::vector<RawTensor> run(std::span<const NamedTensor> inputs,
                                     std::span<const std::string> outputs) const = 0;
  /// Nothing without a provider, or if the runtime cannot tell.
  virtual std::optional<Placement> placement() const { return std::nullopt; }
  /// ONNX Runtime's trace of the runs so far, as JSON. Empty if the runtime keeps none.
  virtual std::string end_profile() { return {}; }
};

/// ONNX Runtime, in whatever form the host has it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// Its name and version, for reports.
  virtual std::string description() const = 0;
  /// The one that the user chose for the candidate.
  virtual std::optional<Provider> provider() const { return std::nullopt; }
  /// Whether its kernels are those that a deployment on this machine gets, as a browser's are not.
  virtual bool is_native() const { return false; }
  virtual std::unique_ptr<Session> create_session(const SessionRequest& request) const = 0;
};

}  // namespace quantscope::inline base
