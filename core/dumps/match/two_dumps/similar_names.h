#pragma once

#include <span>
#include <string>
#include <vector>

namespace quantscope::dumps {

/// A name's runs of letters and digits, in lower case.
using Words = std::vector<std::string>;

/// The words of each name, less those with which all of the names begin or end: a kernel's name,
/// or a suffix such as "aquant".
std::vector<Words> distinctive_words(std::span<const std::string> names);

/// From 0 to 1: how much of the longer name the two share, if one holds the other or both have one
/// stem, as the nodes of a fused layer do. 0 for names that a number tells apart.
double name_similarity(const Words& a, const Words& b);

}  // namespace quantscope::dumps
