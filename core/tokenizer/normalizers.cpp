#include <nlohmann/json.hpp>

#include <stdexcept>

#include "core/io/text.h"
#include "core/tokenizer/steps.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::tokenizer {
namespace {

Normalizer replacing(Regex pattern, std::string by) {
  return [pattern = std::move(pattern), by = std::move(by)](std::string_view text) {
    return pattern.replace(text, by);
  };
}

Normalizer to_form(std::string form) {
  return [form = std::move(form)](std::string_view text) { return in_normal_form(text, form); };
}

Normalizer in_sequence(std::vector<Normalizer> steps) {
  return [steps = std::move(steps)](std::string_view given) {
    std::string text(given);
    for (const Normalizer& step : steps) text = step(text);
    return text;
  };
}

Normalizer bert_normalizer(const Json& section) {
  std::vector<Normalizer> steps;
  if (section.value("clean_text", true)) {
    steps.push_back(replacing(Regex(R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{FFFD}])"), ""));
    steps.push_back(replacing(Regex(R"(\p{White_Space})"), " "));
  }
  if (section.value("handle_chinese_chars", true)) {
    const Regex ideograph(
        R"([\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F})"
        R"(\x{2B920}-\x{2CEAF}\x{F900}-\x{FAFF}\x{2F800}-\x{2FA1F}])");
    steps.emplace_back([ideograph](std::string_view text) {
      return ideograph.replace(
          text, [](std::string_view match) { return " " + std::string(match) + " "; });
    });
  }
  const bool lowers = section.value("lowercase", true);
  const Json strips_accents = section.value("strip_accents", Json());
  if (strips_accents.is_null() ? lowers : strips_accents.get<bool>())
    steps.insert(steps.end(), {to_form("NFD"), replacing(Regex(R"(\p{Mn})"), "")});
  if (lowers) steps.emplace_back(in_lower_case);
  return in_sequence(std::move(steps));
}

}  // namespace

Normalizer normalizer_of(const Json& section) {
  if (section.is_null()) return in_sequence({});
  const std::string type = text_in(section, "type");
  if (type == "BertNormalizer") return bert_normalizer(section);
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") return to_form(type);
  if (type == "Lowercase") return in_lower_case;
  if (type == "StripAccents") return replacing(Regex(R"(\p{M})"), "");
  if (type == "Replace") return replacing(pattern_in(section), text_in(section, "content"));
  if (type == "Precompiled")
    return precompiled_normalizer(from_base64(text_in(section, "precompiled_charsmap")));
  if (type == "Prepend") {
    return [prefix = text_in(section, "prepend")](std::string_view text) {
      return text.empty() ? "" : prefix + std::string(text);
    };
  }
  std::vector<Normalizer> steps;
  if (type == "Strip") {
    if (section.value("strip_left", true)) steps.push_back(replacing(Regex(R"(\A\s+)"), ""));
    if (section.value("strip_right", true)) steps.push_back(replacing(Regex(R"(\s+\z)"), ""));
  } else if (type == "Sequence") {
    for (const Json& step : section.at("normalizers")) steps.push_back(normalizer_of(step));
  } else {
    throw std::invalid_argument("the normalizer " + type);
  }
  return in_sequence(std::move(steps));
}

}  // namespace quantscope::tokenizer
