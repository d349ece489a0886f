#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// What a picker offers: some numbers, or all of them up to a count.
class Choices {
 public:
  explicit Choices(size_t all = 0) : all_(all) {}

  void add(size_t number);
  size_t count() const { return all_ > 0 ? all_ : some_.size(); }
  size_t at(size_t index) const { return all_ > 0 ? index : some_[index]; }
  std::optional<size_t> index_of(size_t number) const;

 private:
  size_t all_;
  std::vector<size_t> some_;
};

/// Which plane of the selected layer the settings come to. With the engine at hand that may be any;
/// without, it is the nearest that the analysis holds.
struct PlaneChoice {
  explicit PlaneChoice(const Scene& scene);

  const Excerpts& excerpts_in(const LayerResult& layer) const;

  ErrorView view;
  PlaneKey key;
  Choices samples;
  Choices channels;
  std::optional<size_t> axis;   ///< of the channels
  const Plane* held = nullptr;  ///< if the analysis has it
};

/// If not, its isolated view would show nothing.
bool has_own_error(const LayerResult& layer);

}  // namespace quantscope::viewer
