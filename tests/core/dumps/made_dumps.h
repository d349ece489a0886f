#pragma once

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/dumps/match/two_dumps/dump_pairs.h"

namespace quantscope::dumps {

class NoProgress final : public Progress {
 public:
  void report(std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) override {}
};

/// Codes from −60 to 60, unrelated to those of any other seed.
inline std::vector<int8_t> noise(unsigned seed, size_t count = 256) {
  std::mt19937 random(seed);
  std::vector<int8_t> codes(count);
  for (int8_t& code : codes) code = static_cast<int8_t>(static_cast<int>(random() % 121) - 60);
  return codes;
}

template <typename T>
DumpTensor dumped(const std::string& name, const std::vector<T>& values, Shape shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  return {.path = name + ".npy",
          .key = name + ".npy",
          .name = name,
          .type = kElementTypeOf<T>,
          .elements = values.size(),
          .shape = shape,
          .read = [tensor = Tensor::of(shape, values)] { return tensor; }};
}

template <typename T>
DumpTensor headerless(const std::string& name, const std::vector<T>& values) {
  const std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  return {
      .path = name + ".bin",
      .key = name + ".bin",
      .name = name,
      .elements = bytes.size(),
      .read = [=] { return Tensor::from_bytes(ElementType::uint8, {std::ssize(bytes)}, bytes); }};
}

inline DumpTensor truncated(DumpTensor tensor) {
  tensor.read = [path = tensor.path]() -> Tensor {
    throw InputError(path, "it is cut short", "Copy it again");
  };
  return tensor;
}

inline Dump dump_of(std::vector<DumpTensor> tensors, bool in_run_order = true) {
  return {.path = "dump", .samples = {{"", std::move(tensors)}}, .in_run_order = in_run_order};
}

inline DumpPairs paired(const Dump& reference, const Dump& candidate,
                        const std::vector<ForcedPair>& forced = {}) {
  NoProgress progress;
  return pair_dumps(reference, candidate, forced, progress);
}

inline Analysis measured(const Dump& reference, const Dump& candidate) {
  NoProgress progress;
  return measure_dumps(reference, candidate, paired(reference, candidate), {Task::none},
                       CallingThread(), progress);
}

}  // namespace quantscope::dumps
