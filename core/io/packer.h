#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace quantscope::inline io {

/// Turns values into bytes, or those bytes back into values, by the same calls in the same order.
/// Nothing is rounded, and nothing is named: only this version of the program can read them.
///
/// A class takes part with a member `pack(Packer&)`, or with `fields(value, visit)`.
class Packer {
 public:
  class Mismatch : public std::runtime_error {
   public:
    Mismatch() : std::runtime_error("the bytes do not fit") {}
  };

  /// For writing.
  Packer() = default;
  /// For reading. The bytes must outlive it.
  explicit Packer(std::string_view bytes) : unread_(bytes) {}

  /// For whoever relies on what was read.
  static void require(bool holds) {
    if (!holds) throw Mismatch();
  }

  void operator()(auto&... values) { (pack(values), ...); }
  std::string take() && { return std::move(written_); }

 private:
  void copy(void* place, size_t size) {
    if (size == 0) return;
    if (!unread_) {
      written_.append(static_cast<const char*>(place), size);
      return;
    }
    require(size <= unread_->size());
    std::memcpy(place, unread_->data(), size);
    unread_->remove_prefix(size);
  }

  /// Every item takes a byte or more, so a small file cannot ask for much memory.
  size_t count(uint64_t size) {
    pack(size);
    require(!unread_ || size <= unread_->size());
    return static_cast<size_t>(size);
  }

  template <typename T>
  void pack(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      copy(&value, sizeof(T));
    } else if constexpr (requires { value.pack(*this); }) {
      value.pack(*this);
    } else {
      fields(value, [this](const char* /*key*/, auto& member) { this->pack(member); });
    }
  }

  void pack(bool& flag) {
    auto byte = static_cast<uint8_t>(flag);
    pack(byte);
    flag = byte != 0;
  }

  void pack(std::string& text) {
    text.resize(count(text.size()));
    copy(text.data(), text.size());
  }

  template <typename T>
  void pack(std::vector<T>& items) {
    items.resize(count(items.size()));
    if constexpr (std::is_arithmetic_v<T>) {
      copy(items.data(), items.size() * sizeof(T));
    } else {
      for (T& item : items) pack(item);
    }
  }

  /// Seven bits to a byte: these are counts, and most are small.
  void pack(std::vector<uint64_t>& counts);

  template <typename T>
  void pack(std::optional<T>& value) {
    bool exists = value.has_value();
    pack(exists);
    if (!exists) return value.reset();
    pack(value ? *value : value.emplace());
  }

  template <typename Key, typename T, typename Order>
  void pack(std::map<Key, T, Order>& entries) {
    std::vector<Key> keys;
    for (const auto& entry : entries) keys.push_back(entry.first);
    pack(keys);
    if (unread_) entries.clear();
    for (const Key& key : keys) pack(entries[key]);
  }

  std::string written_;
  std::optional<std::string_view> unread_;
};

}  // namespace quantscope::inline io
