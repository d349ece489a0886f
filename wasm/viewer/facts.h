#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "core/analysis/analysis.h"

namespace quantscope::viewer {

/// A table of labels with their values, for as long as it lives.
class Facts {
 public:
  struct Heading {
    std::string_view title;
    std::string_view explanation;
  };

  /// Without headings there is one column of values.
  explicit Facts(const char* id, std::initializer_list<Heading> headings = {});
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;
  ~Facts();

  void add(std::string_view label, std::string_view explanation, std::string_view value) const;
  void add(std::string_view label, std::string_view explanation,
           std::initializer_list<std::string_view> values) const;
  /// A row for each figure that any of them has.
  void add_errors(std::initializer_list<ErrorFigures> columns) const;
  /// How a tensor is stored, and how well that suits it.
  void add_storage(const Distribution& distribution) const;

 private:
  bool is_open_;
};

}  // namespace quantscope::viewer
