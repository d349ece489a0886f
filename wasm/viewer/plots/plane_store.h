#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/analysis/analysis.h"

namespace quantscope::viewer {

struct PlaneKey {
  size_t layer = 0;
  size_t sample = 0;
  size_t channel = 0;

  bool operator==(const PlaneKey&) const = default;
};

/// The planes that the engine recomputes. A view asks in every frame in which it wants one, and the
/// page takes one request at a time, so those that the user has moved past are never computed.
class PlaneStore {
 public:
  struct Answer {
    PlaneKey key;
    LayerResult layer;    ///< with nothing but excerpts
    std::string failure;  ///< why there are none
  };

  bool can_recompute = false;

  /// Null if it has not been asked for, or not come yet.
  const Answer* find(const PlaneKey& key) const;
  void ask(const PlaneKey& key) { wanted_ = key; }

  void begin_frame() { wanted_.reset(); }
  /// Nothing while an answer is outstanding.
  std::optional<PlaneKey> take_request();
  /// To the request that was taken last.
  void answer(LayerResult layer, std::string failure);

 private:
  std::deque<Answer> answers_;  ///< newest last
  std::optional<PlaneKey> wanted_;
  std::optional<PlaneKey> outstanding_;
};

}  // namespace quantscope::viewer
