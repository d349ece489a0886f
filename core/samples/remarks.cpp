#include "core/samples/remarks.h"

#include <locale>
#include <sstream>

#include "core/base/strings.h"

namespace quantscope::inline samples {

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
