#include "core/run/failures.h"

#include <format>

#include "core/base/strings.h"
#include "core/graph/onnx/opset.h"
#include "core/run/runner.h"

namespace quantscope::inline run {
namespace {

bool mentions(std::string_view text, std::string_view phrase) {
  return text.find(phrase) != std::string_view::npos;
}

/// ONNX Runtime puts "file.cc:123 Type function(arguments) [with ...] " before many messages.
std::string without_source_places(std::string text) {
  for (const std::string_view marker : {".cc:", ".h:"}) {
    for (size_t at = text.find(marker); at != std::string::npos; at = text.find(marker)) {
      const size_t start = text.rfind(' ', at) + 1;
      size_t end = std::min(text.find(' ', at), text.size());
      const size_t arguments = text.find('(', end);
      if (arguments != std::string::npos && mentions(text.substr(end, arguments - end), "::")) {
        end = arguments;
        for (int depth = 0; end < text.size() && (end == arguments || depth > 0); ++end) {
          depth += static_cast<int>(text[end] == '(') - static_cast<int>(text[end] == ')');
        }
        if (text.compare(end, 6, " const") == 0) end += 6;
        if (text.compare(end, 6, " [with") == 0) {
          end = std::min(text.find("] ", end), text.size() - 1) + 1;
        }
      }
      text.erase(start, end + 1 - start);
    }
  }
  return text;
}

std::string list_inputs(const Graph& graph) {
  std::vector<std::string> inputs;
  for (const std::string& name : graph.inputs) {
    const ValueType& type = graph.types.at(name);
    inputs.push_back(std::format("'{}' is {}{}", name, name_of(type.element),
                                 type.shape ? " " + describe(*type.shape) : ""));
  }
  return join(inputs);
}

}  // namespace

std::string gist_of(const RuntimeError& error) {
  std::string text = error.what();
  std::ranges::replace(text, '\n', ' ');
  // A failure inside a subgraph is wrapped once for each level.
  constexpr std::string_view kWrapper = "Non-zero status code returned while running ";
  if (const size_t last = text.rfind(kWrapper); last != std::string::npos) {
    text.erase(0, last + kWrapper.size());
  }
  constexpr std::string_view kLabel = " Status Message:";
  if (const size_t label = text.find(kLabel); label != std::string::npos) {
    text.replace(label, kLabel.size(), ":");
  }
  return std::string(trim(without_source_places(std::move(text))));
}

InputError explain(const RuntimeError& error, const Model& model, const std::string& sample) {
  const std::string said = gist_of(error);
  if (mentions(said, "is not a registered") || mentions(said, "No Op registered")) {
    return {model.path, "it uses an operator that ONNX Runtime does not know: " + said,
            "Name the library that provides it with --custom-ops"};
  }
  if (dynamic_cast<const ProviderRefused*>(&error)) {
    return {model.path, "the provider does not run it: " + said,
            "Check --provider-option, the vendor's drivers, and which models the provider takes"};
  }
  if (mentions(said, "Could not find an implementation")) {
    return {model.path, "ONNX Runtime cannot run one of its operators on a CPU: " + said,
            "Export the model with other types or another opset, or use --custom-ops"};
  }
  if (opset_of(model) > newest_opset() && dynamic_cast<const ModelRefused*>(&error)) {
    return {model.path,
            std::format("its opset {} is newer than ONNX Runtime runs", opset_of(model)),
            std::format("Export it with opset {0}, convert it with 'quantscope transform --pass "
                        "convert_opset_version:target_opset_version={0}', or name a newer "
                        "library with --runtime",
                        newest_opset())};
  }
  if (dynamic_cast<const ModelRefused*>(&error)) {
    return {model.path, "ONNX Runtime refuses it: " + said,
            "Check it with onnx.checker, and export it again"};
  }
  return {model.path, std::format("ONNX Runtime fails on the sample '{}': {}", sample, said),
          std::format("If the model runs elsewhere, give it fitting inputs with --data INPUT=PATH "
                      "or --input-shape: {}",
                      list_inputs(model.graph))};
}

}  // namespace quantscope::inline run
