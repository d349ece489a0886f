#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace quantscope::inline samples {

/// Every value of --input-shape that a --shape-range stands for, the last size varying fastest.
/// A size is N, FIRST~LAST[~STEP] with both ends included, or alternatives such as 224-230-256.
/// Throws InputError.
std::vector<std::string> expand_shape_range(std::string_view range);

/// As msprobe names a shape's folder: "a-1_3_200_224" for "a:1,3,200,224".
std::string shape_folder_name(std::string_view input_shape);

}  // namespace quantscope::inline samples
