// The loops in which the kernels spend their time, compiled for each kind of vector unit.

#pragma once

#include <array>
#include <span>

#include "core/graph/sliding_window.h"
#include "core/kernels/output_stage.h"

namespace quantscope::kernels {

void requantize(const OutputStage& stage, std::span<const double> sums, Tensor& codes,
                size_t offset);

/// The same place in several channels, which a vector unit handles at once however small they are.
inline constexpr size_t kLanes = 8;
using Lanes = std::array<double, kLanes>;

/// `count` channels from `first` on, less the zero point. The other lanes repeat the last.
void read_lanes(const Tensor& codes, size_t first, size_t count, int32_t zero_point,
                std::span<Lanes> places);
/// To each place, adds its window's values times the kernel's elements.
void slide_sum(std::span<const SlidingWindow::Run> runs, const Lanes* input, const Lanes* kernel,
               Lanes* places);
/// Raises each place to the largest value of its window.
void slide_max(std::span<const SlidingWindow::Run> runs, const Lanes* input, Lanes* places);
void take_lane(std::span<const Lanes> places, size_t lane, double* to);

}  // namespace quantscope::kernels
