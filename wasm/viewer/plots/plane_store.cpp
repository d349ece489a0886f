#include "wasm/viewer/plots/plane_store.h"

#include <algorithm>
#include <utility>

namespace quantscope::viewer {

const PlaneStore::Answer* PlaneStore::find(const PlaneKey& key) const {
  const auto found = std::ranges::find(answers_, key, &Answer::key);
  return found == answers_.end() ? nullptr : &*found;
}

std::optional<PlaneKey> PlaneStore::take_request() {
  if (outstanding_ || !wanted_ || find(*wanted_)) return std::nullopt;
  return outstanding_ = wanted_;
}

void PlaneStore::answer(LayerResult layer, std::string failure) {
  constexpr size_t kKept = 16;
  if (!outstanding_) return;
  answers_.push_back({*std::exchange(outstanding_, {}), std::move(layer), std::move(failure)});
  if (answers_.size() > kKept) answers_.pop_front();
}

}  // namespace quantscope::viewer
