#include <numeric>

#include "core/tensor/convert.h"
#include "core/tensor/device_layout.h"
#include "core/tensor/layout.h"
#include "tests/support/dice.h"

namespace quantscope {
namespace {

/// Each element is its own index plus 1, so that 0 can only be padding.
Tensor numbered(const Shape& shape) {
  Tensor tensor = Tensor::allocate(ElementType::int32, shape);
  std::iota(tensor.writable<int32_t>().begin(), tensor.writable<int32_t>().end(), 1);
  return tensor;
}

TEST(Property, ALayoutStoresEachElementOnceAndRestoresIt) {
  size_t suited = 0;
  for_seeds(100, [&](Dice& dice) {
    Shape shape = dice.shape(2, 5, 4);
    shape[1] = dice.between(1, 40);
    const Tensor tensor = numbered(shape);
    for (const char* name : {"NCHW", "NHWC", "NHWC:16", "channels-first", "NC1HWC0:16",
                             "NC1HWC0:32", "NDC1HWC0:16", "FRACTAL_NZ:16", "FRACTAL_Z:16"}) {
      SCOPED_TRACE(name);
      const std::optional<DeviceLayout> layout = device_layout(name, shape);
      if (!layout) continue;
      ++suited;
      const Tensor stored = layout->store(tensor);
      std::vector<int32_t> held = to_vector<int32_t>(stored);
      const size_t index = dice.below(tensor.size());
      EXPECT_EQ(held.at(layout->offset_of(index)), index + 1);
      std::erase(held, 0);
      std::ranges::sort(held);
      EXPECT_EQ(held, to_vector<int32_t>(tensor));
      EXPECT_TRUE(layout->restore(stored) == tensor);
    }
  });
  EXPECT_GT(suited, 400U);
}

TEST(Property, ATransposeMovesAnElementAsItsAxes) {
  for_seeds(300, [](Dice& dice) {
    const Shape shape = dice.shape(1, 5, 6);
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[dice.below(i + 1)]);
    Shape place;
    int64_t before = 0;
    for (const int64_t size : shape)
      before = before * size + place.emplace_back(dice.between(0, size - 1));
    int64_t after = 0;
    for (const int64_t axis : order) after = after * shape[axis] + place[axis];
    EXPECT_EQ(to_vector<int32_t>(transpose(numbered(shape), order)).at(after), before + 1);
  });
}

}  // namespace
}  // namespace quantscope
