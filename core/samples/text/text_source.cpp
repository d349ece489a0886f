#include "core/samples/text/text_source.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "core/base/strings.h"
#include "core/io/text.h"
#include "core/samples/text/text_file.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
namespace {

using tokenizer::Ids;

/// 2,000 scored tokens give a KL divergence to about a tenth of itself, and a text may have
/// millions.
constexpr size_t kUsualChunkLength = 128;
constexpr size_t kUsualChunks = 32;
/// Its second half must hold a token and the one that follows it.
constexpr size_t kShortestChunk = 4;
constexpr size_t kUsualLongestSentence = 512;
constexpr int64_t kNoLabel = -1;

/// One row of a batch.
struct TokenRow {
  std::string name;
  std::string text;
  Ids ids;
  Ids types;
  std::vector<int64_t> labels;
};

class TextSource final : public Source {
 public:
  TextSource(Inputs inputs, const InputSpec& ids, const Language& language, Remarks& remarks)
      : inputs_(inputs),
        input_(ids),
        language_(language),
        tokenizer_(*language.tokenizer),
        remarks_(remarks),
        batch_(static_cast<size_t>(std::max<int64_t>(ids.shape.value()[0], 1))),
        fixed_length_(static_cast<size_t>(std::max<int64_t>(ids.shape.value()[1], 0))) {}

  void read(const Files& files, const GivenData& data, const DataOptions& options) {
    const bool has_chunks = takes_chunks();
    const size_t length = length_for(
        options, has_chunks ? kUsualChunkLength
                            : std::max(tokenizer_.longest().value_or(kUsualLongestSentence),
                                       kShortestChunk));
    for (const DataFile& file : data.files)
      has_chunks ? add_chunks(files, file, length) : add_sentences(files, file, length);
    const size_t all = rows_.size();
    if (has_chunks && !options.samples) rows_.resize(std::min(all, kUsualChunks * batch_));
    if (size() == 0) {
      throw InputError(
          data.origins[0],
          has_chunks ? std::format("it is too short for one chunk of {} tokens", length)
                     : std::format("the model takes {} sentences at a time", batch_),
          has_chunks ? "Give more text, or a lower --sequence-length" : "Give more text");
    }
    check_ids();
    std::string note = std::format(
        "Input '{}': {} from {}, tokenized by {}.", input_.name,
        has_chunks
            ? std::format("{} of {} tokens", data.counted_in_use(all, batch_, "chunk"), length)
            : data.counted_in_use(all, batch_, "text"),
        first_few(data.origins), language_.tokenizer_path);
    if (rows_.size() < all)
      note += std::format(" The first {} are used; --samples takes more.", rows_.size());
    if (cut_ > 0) note += std::format(" {} had to be cut to {} tokens.", cut_, length);
    if (rows_.size() % batch_ > 0)
      note += std::format(" The last {} fill no batch of {}.", rows_.size() % batch_, batch_);
    remarks_.notes.push_back(std::move(note));
  }

  size_t size() const override { return rows_.size() / batch_; }

  Tensor load(size_t index) const override {
    const int64_t pad = language_.config.pad_token.value_or(
        tokenizer_.id_of("[PAD]").value_or(tokenizer_.id_of("<pad>").value_or(0)));
    return padded(index, pad, input_.type, [](const TokenRow& row) { return row.ids; });
  }

  void accompany(size_t index, Sample& sample) const override {
    for (const InputSpec& input : inputs_) {
      const bool is_mask = input.role() == InputRole::attention_mask;
      if (!is_mask && input.role() != InputRole::token_types) continue;
      sample.inputs[input.name] = padded(index, 0, input.type, [&](const TokenRow& row) {
        return is_mask ? Ids(row.ids.size(), 1) : row.types;
      });
    }
    for (const TokenRow& row : batch_at(index))
      sample.labels.insert(sample.labels.end(), row.labels.begin(), row.labels.end());
    sample.labels_are_optional = true;
    sample.is_chunk = takes_chunks();
    if (batch_ == 1) sample.text = rows_[index].text;
  }

  std::string name(size_t index) const override { return batch_at(index)[0].name; }

  std::vector<std::string> rows(size_t index) const override {
    std::vector<std::string> names;
    for (const TokenRow& row : batch_at(index)) names.push_back(row.name);
    return names;
  }

 private:
  bool takes_chunks() const { return input_.predicts_tokens && !language_.config.is_masked_model; }

  std::span<const TokenRow> batch_at(size_t index) const {
    return std::span(rows_).subspan(index * batch_, batch_);
  }

  template <typename Values>
  Tensor padded(size_t index, int64_t pad, ElementType type, Values values_of) const {
    size_t length = fixed_length_;
    for (const TokenRow& row : batch_at(index)) length = std::max(length, row.ids.size());
    Ids all;
    for (const TokenRow& row : batch_at(index)) {
      Ids values = values_of(row);
      values.resize(length, pad);
      all.insert(all.end(), values.begin(), values.end());
    }
    return convert(Tensor::of({static_cast<int64_t>(batch_), static_cast<int64_t>(length)}, all),
                   type);
  }

  size_t length_for(const DataOptions& options, size_t usual) const {
    const size_t most =
        fixed_length_ > 0
            ? fixed_length_
            : static_cast<size_t>(language_.config.most_positions.value_or(INT32_MAX));
    if (!options.sequence_length) return fixed_length_ > 0 ? most : std::min(usual, most);
    if (std::cmp_less(*options.sequence_length, kShortestChunk) ||
        std::cmp_greater(*options.sequence_length, most)) {
      throw InputError(std::format("--sequence-length {}", *options.sequence_length),
                       "the model cannot take that many tokens",
                       std::format("Give from {} to {}", kShortestChunk, most));
    }
    return static_cast<size_t>(*options.sequence_length);
  }

  std::vector<TextRecord> records_in(const Files& files, const DataFile& file) {
    return read_text_records(files, file.path, input_.is_classified, remarks_);
  }

  /// As llama.cpp does, it puts the start token in the place of each chunk's first.
  void add_chunks(const Files& files, const DataFile& file, size_t length) {
    std::string text;
    if (extension(file.path) == ".txt") {
      text = read_text(*files.open(file.path), file.path);
    } else {
      for (const TextRecord& record : records_in(files, file))
        text += record.text + (record.second ? " " + *record.second : "") + "\n";
    }
    Ids opening = tokenizer_.opening();
    Ids ids = opening;
    std::ranges::copy(tokenizer_.encode(text), std::back_inserter(ids));
    opening.resize(std::min(opening.size(), length));
    for (size_t start = 0; start + length <= ids.size(); start += length) {
      const std::span<const int64_t> chunk = std::span(ids).subspan(start, length);
      TokenRow& row = rows_.emplace_back(std::format("{}[{}]", file.name, start / length), "",
                                         Ids(chunk.begin(), chunk.end()), Ids(length));
      std::ranges::copy(opening, row.ids.begin());
    }
  }

  void add_sentences(const Files& files, const DataFile& file, size_t length) {
    const size_t first = rows_.size();
    std::optional<std::string> unknown_label;
    for (const TextRecord& record : records_in(files, file)) {
      std::vector<int64_t> classes;
      for (const std::string& label : record.labels) {
        const std::optional<int64_t> known = class_called(label);
        if (!known && !unknown_label)
          unknown_label = std::format("'{}' on line {}", label, record.line);
        classes.push_back(known.value_or(kNoLabel));
      }
      rows_.push_back(row_of(record, std::move(classes), length));
      rows_.back().name = std::format("{}:{}", file.name, record.line);
    }
    if (!unknown_label) return;
    for (TokenRow& row : std::span(rows_).subspan(first)) row.labels.clear();
    remarks_.warnings.push_back(std::format(
        "The labels of {} are not used: {} is neither a whole number nor a class of config.json.",
        file.name, *unknown_label));
  }

  /// A word's label goes to its first token.
  TokenRow row_of(const TextRecord& record, std::vector<int64_t> classes, size_t length) {
    Ids ids = record.words.empty() ? tokenizer_.encode(record.text) : Ids();
    std::vector<int64_t> by_token;
    const bool labels_words = !record.words.empty() && classes.size() == record.words.size();
    for (size_t word = 0; word < record.words.size(); ++word) {
      by_token.push_back(labels_words ? classes[word] : kNoLabel);
      std::ranges::copy(tokenizer_.encode(" " + record.words[word]), std::back_inserter(ids));
      by_token.resize(ids.size(), kNoLabel);
    }
    const size_t special = tokenizer_.frame({}, std::nullopt, length).ids.size();
    tokenizer::Framed framed = tokenizer_.frame(
        std::move(ids),
        record.second ? std::optional(tokenizer_.encode(*record.second)) : std::nullopt, length);
    cut_ += framed.is_cut ? 1 : 0;
    if (labels_words) {
      by_token.resize(framed.ids.size() - special);
      classes.assign(framed.ids.size(), kNoLabel);
      std::ranges::copy(by_token, classes.begin() + static_cast<ptrdiff_t>(framed.start));
    } else if (classes.size() > 1) {
      classes.clear();  // several classes at once have no top-1 accuracy
    }
    return {"", record.text + (record.second ? " | " + *record.second : ""), std::move(framed.ids),
            std::move(framed.types), std::move(classes)};
  }

  std::optional<int64_t> class_called(const std::string& label) const {
    if (label.empty()) return kNoLabel;
    const std::vector<std::string>& names = language_.config.class_names;
    const auto named = std::ranges::find(names, lower_case(label), lower_case);
    if (named != names.end()) return named - names.begin();
    const double number = parse_number(label).value_or(0.5);
    const bool is_whole = number == std::round(number) && std::abs(number) < INT32_MAX;
    return is_whole ? std::optional(static_cast<int64_t>(number)) : std::nullopt;
  }

  void check_ids() const {
    for (const TokenRow& row : rows_) {
      if (row.ids.empty()) throw InputError(row.name, "it has no tokens", "Remove that line");
      const int64_t highest = std::ranges::max(row.ids);
      if (highest < input_.index_limit.value_or(INT64_MAX)) continue;
      throw InputError(
          language_.tokenizer_path,
          std::format("it does not fit the model: it gives {} the id {}, and the model "
                      "has {} tokens",
                      row.name, highest, input_.index_limit.value_or(0)),
          "Name the model's own tokenizer.json with --tokenizer");
    }
  }

  Inputs inputs_;
  const InputSpec& input_;
  const Language& language_;
  const tokenizer::Tokenizer& tokenizer_;
  Remarks& remarks_;
  size_t batch_;
  size_t fixed_length_;  ///< 0 if the input takes any
  std::vector<TokenRow> rows_;
  size_t cut_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_text(const Files& files, Inputs inputs, const InputSpec& ids,
                                  const GivenData& data, const Language& language,
                                  const DataOptions& options, Remarks& remarks) {
  auto source = std::make_unique<TextSource>(inputs, ids, language, remarks);
  source->read(files, data, options);
  return source;
}

}  // namespace quantscope::inline samples
