#include "core/samples/remarks.h"

#include <algorithm>
#include <locale>
#include <sstream>

#include "core/base/strings.h"

namespace quantscope::inline samples {

void prepend(std::vector<std::string>& sentences, const std::vector<std::string>& more) {
  auto place = sentences.begin();
  for (const std::string& sentence : more) {
    if (std::ranges::count(sentences, sentence) == 0) place = sentences.insert(place, sentence) + 1;
  }
}

std::string first_few(std::span<const std::string> names) {
  constexpr size_t kShown = 3;
  if (names.size() <= kShown) return join(names);
  return join(names.first(kShown)) + " and " + std::to_string(names.size() - kShown) + " more";
}

std::string number_text(double value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(10);
  text << value;
  return text.str();
}

}  // namespace quantscope::inline samples
