#pragma once

#include "core/base/host.h"

namespace quantscope::native {

class Threads final : public Workers {
 public:
  explicit Threads(size_t count) : count_(count) {}

  size_t count() const override { return count_; }
  void run(size_t workers, const std::function<void()>& work) const override;

 private:
  size_t count_;
};

}  // namespace quantscope::native
