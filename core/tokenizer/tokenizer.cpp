// A text is split at its added tokens, normalized, and split into words. Each word is then
// segmented into tokens of the vocabulary, and a template puts special tokens around them.

#include "core/tokenizer/tokenizer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "core/base/error.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/tokenizer/added_tokens.h"
#include "core/tokenizer/steps.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::tokenizer {
namespace {

/// Far above any vocabulary, and low enough for a table by id.
constexpr int64_t kMostTokens = 1 << 24;
constexpr const char* kWithoutTokenizer = "Give the token ids as an .npz file";

/// Some special tokens, or one of the two sentences.
struct Slot {
  Ids ids;
  int64_t type = 0;
  std::optional<size_t> sentence;
};

struct Templates {
  std::vector<Slot> single = {{.sentence = 0}};
  std::vector<Slot> pair = {{.sentence = 0}, {.type = 1, .sentence = 1}};
};

std::vector<Slot> slots_of(const Json& section, const char* key) {
  std::vector<Slot> slots;
  for (const Json& item : section.at(key)) {
    const bool is_sentence = item.contains("Sequence");
    const Json& entry = item.at(is_sentence ? "Sequence" : "SpecialToken");
    const std::string name = text_in(entry, "id");
    Slot& slot = slots.emplace_back(Slot{.type = entry.at("type_id").get<int64_t>()});
    if (is_sentence) {
      slot.sentence = name == "A" ? 0 : 1;
    } else {
      slot.ids = section.at("special_tokens").at(name).at("ids").get<Ids>();
    }
  }
  return slots;
}

void read_templates(const Json& section, Templates& templates) {
  const std::string type = section.is_null() ? "ByteLevel" : text_in(section, "type");
  if (type == "Sequence") {
    for (const Json& step : section.at("processors")) read_templates(step, templates);
  } else if (type == "TemplateProcessing") {
    templates = {slots_of(section, "single"), slots_of(section, "pair")};
  } else if (type == "BertProcessing" || type == "RobertaProcessing") {
    const Ids end = {section.at("sep").at(1).get<int64_t>()};
    templates.single = {{{section.at("cls").at(1).get<int64_t>()}}, {.sentence = 0}, {end}};
    templates.pair = templates.single;
    const int64_t second = type == "BertProcessing" ? 1 : 0;
    if (second == 0) templates.pair.push_back({end});
    templates.pair.insert(templates.pair.end(), {{.type = second, .sentence = 1}, {end, second}});
  } else if (type != "ByteLevel") {
    throw std::invalid_argument("the post-processor " + type);
  }
}

/// Old files do not name their model's type.
std::string type_of_model(const Json& model) {
  if (model.contains("type")) return text_in(model, "type");
  if (model.contains("merges")) return "BPE";
  return model.at("vocab").is_array() ? "Unigram" : "WordPiece";
}

std::string as_valid_text(std::string_view bytes) {
  std::string text;
  for (const std::string_view character : characters_of(bytes))
    text += first_character(character).code ? character : "\uFFFD";
  return text;
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(const Json& file)
      : normalize(normalizer_of(file.value("normalizer", Json()))),
        split(pre_tokenizer_of(file.value("pre_tokenizer", Json()))),
        is_byte_level(file.value("pre_tokenizer", Json()).dump().find("ByteLevel") !=
                      std::string::npos) {
    const Json& model = file.at("model");
    for (const auto& [key, entry] : model.at("vocab").items()) {
      const std::string token = entry.is_array() ? entry.at(0).get<std::string>() : key;
      const int64_t id = entry.is_array() ? std::ssize(tokens) : entry.get<int64_t>();
      name(vocabulary[token] = id, token);
    }
    const std::string type = type_of_model(model);
    if (type == "WordPiece") {
      segment = word_piece(model, vocabulary);
      continuation = text_in(model, "continuing_subword_prefix");
    } else if (type == "BPE" || type == "Unigram") {
      segment = (type == "BPE" ? byte_pair_encoding : unigram)(model, vocabulary);
    } else {
      throw std::invalid_argument("the model " + type);
    }
    for (const Json& entry : file.value("added_tokens", Json::array())) add_token(entry);
    read_templates(file.value("post_processor", Json()), templates);
    if (const Json cut = file.value("truncation", Json()); cut.is_object())
      longest = cut.at("max_length").get<size_t>();
  }

  void name(int64_t id, const std::string& token) {
    if (id < 0 || id >= kMostTokens) throw std::invalid_argument("the id " + std::to_string(id));
    tokens.resize(std::max(tokens.size(), static_cast<size_t>(id) + 1));
    tokens[id] = token;
  }

  void add_token(const Json& entry) {
    const std::string content = text_in(entry, "content");
    const int64_t id = added[content] = entry.at("id").get<int64_t>();
    name(id, content);
    if (entry.value("special", false)) special.insert(id);
    if (entry.value("normalized", false)) {
      in_normalized_text.add(normalize(content), entry);
    } else {
      in_raw_text.add(content, entry);
    }
  }

  void encode_normalized(const std::string& text, bool is_first, Ids& ids) const {
    for (const auto& [part, id] : in_normalized_text.split(text)) {
      if (id) {
        ids.push_back(*id);
      } else {
        for (const std::string& word : split(std::string(part), is_first)) segment(word, ids);
      }
      is_first = false;
    }
  }

  /// What a token adds to a text.
  std::string bytes_of(const std::string& token) const {
    if (!continuation.empty())
      return token.starts_with(continuation) ? token.substr(continuation.size()) : " " + token;
    if (added.contains(token)) return token;
    if (token.size() == 6 && token.starts_with("<0x"))
      return {static_cast<char>(std::strtol(token.c_str() + 3, nullptr, 16))};
    std::string bytes;
    const std::vector<std::string>& alphabet = byte_alphabet();
    for (const std::string_view character : characters_of(token)) {
      const auto byte = is_byte_level ? std::ranges::find(alphabet, character) : alphabet.end();
      if (byte != alphabet.end()) {
        bytes += static_cast<char>(byte - alphabet.begin());
      } else {
        bytes += character == "\u2581" ? " " : character;
      }
    }
    return bytes;
  }

  Normalizer normalize;
  PreTokenizer split;
  bool is_byte_level;
  Vocabulary vocabulary;
  Vocabulary added;
  std::vector<std::string> tokens;  ///< by id
  std::set<int64_t> special;
  Segmenter segment;
  std::string continuation;  ///< WordPiece's mark on a token that continues a word
  AddedTokens in_raw_text;
  AddedTokens in_normalized_text;
  Templates templates;
  std::optional<size_t> longest;
};

Tokenizer::Tokenizer(const File& file, const std::string& path) {
  const std::string text = read_text(file, path);
  try {
    parts_ = std::make_unique<Parts>(Json::parse(limited_json(text, path)));
  } catch (const Json::exception& error) {
    throw InputError(path, std::string("it is not a tokenizer.json: ") + error.what(),
                     "Save the tokenizer again, with save_pretrained");
  } catch (const std::invalid_argument& error) {
    throw InputError(path, std::string("Quantscope cannot tokenize with ") + error.what(),
                     kWithoutTokenizer);
  }
}

Tokenizer::~Tokenizer() = default;

Ids Tokenizer::encode(std::string_view text) const {
  Ids ids;
  for (const auto& [part, id] : parts_->in_raw_text.split(text)) {
    if (id) {
      ids.push_back(*id);
    } else {
      parts_->encode_normalized(parts_->normalize(part), part.data() == text.data(), ids);
    }
  }
  return ids;
}

Framed Tokenizer::frame(Ids first, std::optional<Ids> second, size_t most) const {
  const std::vector<Slot>& slots = second ? parts_->templates.pair : parts_->templates.single;
  size_t room = most;
  for (const Slot& slot : slots) room -= std::min(room, slot.ids.size());
  std::array sentences = {std::move(first), std::move(second).value_or(Ids())};
  Framed framed{.is_cut = sentences[0].size() + sentences[1].size() > room};
  if (framed.is_cut) {
    const size_t shorter = sentences[0].size() > sentences[1].size() ? 1 : 0;
    sentences[shorter].resize(std::min(sentences[shorter].size(), room / 2));
    sentences[1 - shorter].resize(room - sentences[shorter].size());
  }
  for (const Slot& slot : slots) {
    if (slot.sentence == 0) framed.start = framed.ids.size();
    const Ids& ids = slot.sentence ? sentences[*slot.sentence] : slot.ids;
    framed.ids.insert(framed.ids.end(), ids.begin(), ids.end());
    framed.types.resize(framed.ids.size(), slot.type);
  }
  return framed;
}

Ids Tokenizer::opening() const {
  Framed empty = frame({}, std::nullopt, SIZE_MAX);
  empty.ids.resize(empty.start);
  return empty.ids;
}

std::string Tokenizer::decode(std::span<const int64_t> ids) const {
  std::string bytes;
  for (const int64_t id : ids) {
    bytes += id >= 0 && std::cmp_less(id, size()) ? parts_->bytes_of(parts_->tokens[id])
                                                  : "<" + std::to_string(id) + ">";
  }
  return as_valid_text(bytes);
}

bool Tokenizer::is_special(int64_t id) const { return parts_->special.contains(id); }

std::optional<int64_t> Tokenizer::id_of(const std::string& token) const {
  for (const Vocabulary* table : {&parts_->added, &parts_->vocabulary}) {
    if (const auto entry = table->find(token); entry != table->end()) return entry->second;
  }
  return std::nullopt;
}

std::optional<size_t> Tokenizer::longest() const { return parts_->longest; }

size_t Tokenizer::size() const { return parts_->tokens.size(); }

}  // namespace quantscope::tokenizer
