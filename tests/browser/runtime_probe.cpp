// Hands the tests the ONNX Runtime Web adapter, and onnx's parser for writing their models.

#include <emscripten/bind.h>
#include <onnx/defs/parser.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/tensor/tensor.h"
#include "wasm/engine/byte_view.h"
#include "wasm/engine/web_runtime.h"

namespace quantscope::engine {
namespace {

using emscripten::val;
using emscripten::vecFromJSArray;

std::vector<NamedTensor> tensors_from(const val& array) {
  std::vector<NamedTensor> tensors;
  for (const val& each : vecFromJSArray<val>(array)) {
    const std::vector<int> shape = vecFromJSArray<int>(each["shape"]);
    const Tensor tensor =
        Tensor::from_bytes(element_type_from_onnx(each["type"].as<int>()),
                           Shape(shape.begin(), shape.end()), each["bytes"].as<std::string>());
    tensors.push_back({each["name"].as<std::string>(), tensor.raw()});
  }
  return tensors;
}

val to_js(const std::string& name, const RawTensor& tensor) {
  val result = val::object();
  result.set("name", name);
  result.set("type", tensor.element_type);
  result.set("shape", val::array(std::vector<int>(tensor.shape.begin(), tensor.shape.end())));
  const bool has_bytes = tensor.element_type != 0;
  const auto bytes = has_bytes ? Tensor(tensor).bytes() : std::span<const std::byte>();
  result.set("bytes", byte_view(bytes).call<val>("slice"));
  return result;
}

std::string serialized(const std::string& text) {
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return model.SerializeAsString();
}

val model_bytes(const std::string& text) {
  const std::string bytes = serialized(text);
  return byte_view(as_bytes(std::span(bytes))).call<val>("slice");
}

SessionRequest request_from(const val& trial) {
  SessionRequest request{.model = trial["model"].as<std::string>(),
                         .weights = tensors_from(trial["weights"]),
                         .optimize = trial["optimize"].as<bool>()};
  for (const val& entry : vecFromJSArray<val>(trial["config"])) {
    request.config.emplace_back(entry[0].as<std::string>(), entry[1].as<std::string>());
  }
  return request;
}

class Probe {
 public:
  explicit Probe(const val& module) : runtime_(open_web_runtime(module, "under test")) {}

  /// The outputs of one run of a new session, or the exception in words.
  val run(const val& trial) const {
    try {
      const auto names = vecFromJSArray<std::string>(trial["outputs"]);
      const auto outputs =
          runtime_->create_session(request_from(trial))->run(tensors_from(trial["inputs"]), names);
      val results = val::array();
      for (size_t i = 0; i < outputs.size(); ++i) results.set(i, to_js(names[i], outputs[i]));
      return results;
    } catch (const RuntimeError& error) {
      return val(std::string("RuntimeError: ") + error.what());
    } catch (const std::exception& error) {
      return val(std::string(error.what()));
    }
  }

 private:
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(runtime_probe) {
  emscripten::function("modelBytes", model_bytes);
  emscripten::class_<Probe>("Probe").constructor<val>().function("run", &Probe::run);
}

}  // namespace quantscope::engine
