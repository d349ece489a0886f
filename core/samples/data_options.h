#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quantscope::inline samples {

/// The data flags as the user wrote them. They are parsed in the core, so that every shell
/// accepts and refuses the same.
struct DataOptions {
  std::vector<std::string> data;  ///< each [INPUT=]PATH or INPUT=NUMBER,...
  /// Each of these five is [reference:|candidate:][INPUT=]VALUE; the most specific one wins.
  std::vector<std::string> preprocess;
  std::vector<std::string> normalize;  ///< a name for a mean and a deviation together
  std::vector<std::string> mean;
  std::vector<std::string> std;
  std::vector<std::string> color;
  std::string input_shape;  ///< name:1,3,224,224;...
  std::string labels;
  std::optional<int64_t> samples;
  std::optional<uint64_t> seed;
  std::string aipp;  ///< a static AIPP file, through which the candidate gets its images
  std::string tokenizer;
  std::optional<int64_t> sequence_length;
  std::optional<int64_t> sample_rate;
  std::optional<int64_t> hop;  ///< between the starts of audio frames
  /// In a config file, images without a mean or a deviation are meant as they are stored.
  bool is_from_config = false;

  bool operator==(const DataOptions&) const = default;
};

}  // namespace quantscope::inline samples
