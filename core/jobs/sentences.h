#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace quantscope::jobs {

/// Puts what is not there yet before the rest.
inline void prepend(std::vector<std::string>& sentences, const std::vector<std::string>& more) {
  auto place = sentences.begin();
  for (const std::string& sentence : more) {
    if (std::ranges::count(sentences, sentence) == 0) place = sentences.insert(place, sentence) + 1;
  }
}

}  // namespace quantscope::jobs
