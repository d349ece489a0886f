#pragma once

#include <format>

#include "core/encodings/encodings.h"
#include "core/encodings/grid.h"
#include "core/graph/onnx/infer_types.h"
#include "tests/support/dice.h"
#include "tests/support/onnx_text.h"

namespace quantscope {

inline constexpr int64_t kChainWidth = 16;

/// x → y0 → y1 ..., where each yN is Relu(Gemm(·, wN, bN)) and stays under 8.
inline Model float_chain(size_t layers, Dice& dice) {
  std::string nodes;
  std::string constants;
  for (size_t i = 0; i < layers; ++i) {
    nodes += std::format("p{0} = Gemm<transB = 1>({1}, w{0}, b{0})\ny{0} = Relu(p{0})\n", i,
                         i == 0 ? "x" : std::format("y{}", i - 1));
    constants +=
        std::format("{1}float[1] w{0} = {{0}}, float[1] b{0} = {{0}}", i, i == 0 ? "" : ", ");
  }
  Model model = model_of(std::format("g (float[1, {0}] x) => (float[1, {0}] y{1}) <{2}> {{\n{3}}}",
                                     kChainWidth, layers - 1, constants, nodes));
  for (size_t i = 0; i < layers; ++i) {
    model.graph.constants[std::format("w{}", i)] = dice.floats({kChainWidth, kChainWidth}, 0, 0.5F);
    model.graph.constants[std::format("b{}", i)] = dice.floats({kChainWidth}, 0.1F, 0.1F);
  }
  std::erase_if(model.graph.types,
                [&](const auto& entry) { return model.graph.constant(entry.first); });
  infer_static_types(model);
  return model;
}

/// Gives layer `i` of a chain encodings of these types, and leaves its bias in float.
inline void encode_layer(EncodedModel& chain, size_t i, ElementType weights, bool per_channel,
                         ElementType result, double reach = 8) {
  const std::string name = std::format("w{}", i);
  ByName<Encoding>& table = chain.encodings.tensors;
  table[name] =
      encoding_for(*chain.model.graph.constant(name),
                   per_channel ? std::optional<size_t>(0) : std::nullopt, {weights, true}, false);
  table[std::format("y{}", i)] = encoding_for(Range{0, reach}, {result});
  table["x"] = encoding_for(Range{-1, 1}, {ElementType::int8});
}

}  // namespace quantscope
