#include "core/kernels/channelwise.h"

#include <algorithm>

#include "core/kernels/kernels.h"

namespace quantscope::kernels {

Tensor channel_by_channel(const IntegerLayer& layer, const Tensor& input, const Shape& place_shape,
                          const Slide& slide, const WriteChannel& write) {
  const auto batch = static_cast<size_t>(input.shape()[0]);
  const auto channels = static_cast<size_t>(input.shape()[1]);
  Tensor result =
      Tensor::allocate(layer.result.type, with_channels(input.shape()[0], channels, place_shape));
  std::vector<Lanes> values(element_count(std::span(input.shape()).subspan(2)));
  std::vector<Lanes> places(element_count(place_shape));
  std::vector<double> lane_places(places.size());
  for (size_t sample = 0; sample < batch; ++sample) {
    for (size_t first = 0; first < channels; first += kLanes) {
      const size_t count = std::min(kLanes, channels - first);
      const size_t in_tensor = sample * channels + first;
      read_lanes(input, in_tensor, count, layer.operands[0].zero_point(), values);
      slide(first / kLanes, values, places);
      for (size_t lane = 0; lane < count; ++lane) {
        take_lane(places, lane, lane_places.data());
        write(first + lane, lane_places, result, (in_tensor + lane) * places.size());
      }
    }
  }
  return result;
}

}  // namespace quantscope::kernels
