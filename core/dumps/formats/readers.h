#pragma once

#include <array>

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

void read_ascend(DumpListing& listing, Dump& dump);
void read_tidl(DumpListing& listing, Dump& dump);
void read_dpu(DumpListing& listing, Dump& dump);
void read_rknn(DumpListing& listing, Dump& dump);
void read_qnn(DumpListing& listing, Dump& dump);
void read_aimet(DumpListing& listing, Dump& dump);
void read_polygraphy(DumpListing& listing, Dump& dump);
void read_onnx_test_data(DumpListing& listing, Dump& dump);
void read_plain(DumpListing& listing, Dump& dump);

/// In the order of their turns. The plain reader comes last, as it takes every file that is left.
inline constexpr auto kDumpReaders = std::to_array<DumpReader>({
    read_ascend,
    read_tidl,
    read_dpu,
    read_rknn,
    read_qnn,
    read_aimet,
    read_polygraphy,
    read_onnx_test_data,
    read_plain,
});

}  // namespace quantscope::dumps
