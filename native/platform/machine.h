#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// What this process has to work with.

namespace quantscope::native {

/// Those that this process may run on.
size_t usable_cores();
/// The machine's, or its container's if that has less.
uint64_t usable_memory();

/// Nothing if the descriptor is not a terminal.
std::optional<size_t> terminal_columns(int descriptor);

/// Keeps freed tensors' memory for the next sample, instead of faulting it in again.
void tune_allocator();

}  // namespace quantscope::native
