#pragma once

#include <gmock/gmock.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "core/base/error.h"

/// Expects an InputError whose message holds each of the given phrases.
#define EXPECT_REFUSED(statement, ...) \
  EXPECT_TRUE(::quantscope::is_refused([&] { statement; }, {__VA_ARGS__}))

namespace quantscope {

template <typename Action>
testing::AssertionResult is_refused(Action action, std::initializer_list<const char*> phrases) {
  try {
    action();
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    for (const char* phrase : phrases) {
      if (message.find(phrase) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "no \"" << phrase << "\" in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(at, 2)), nullptr, 16));
  }
  return bytes;
}

}  // namespace quantscope
