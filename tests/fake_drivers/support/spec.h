// A JSON value in a machine description. Asking for what is not there gives an absent value, so
// lookups chain: `machine["nvidia"]["driver"].Text("580.65.06")`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace capsd::fake {

class Spec {
 public:
  // Comments and trailing commas are allowed.
  static Result<Spec> Parse(const std::string& json);
  static Spec Of(std::string text);

  explicit operator bool() const { return kind_ != Kind::kAbsent; }  // null is absent too.
  const Spec& operator[](std::string_view key) const;

  // An array's items or an object's values; a lone string or number is a list of one.
  std::vector<Spec> Items() const;
  const std::vector<std::string>& keys() const { return keys_; }

  std::string Text(std::string_view otherwise = "") const;
  bool Bool(bool otherwise = false) const;
  // A number, or a string such as "0x2330" or "80GiB". A negative one wraps.
  uint64_t Uint(uint64_t otherwise = 0) const;
  int Int(int otherwise = 0) const;

  void Set(std::string_view key, Spec value);
  void Append(Spec item);
  // Objects merge key by key; anything else in `patch`, null included, replaces what is here.
  void Merge(const Spec& patch);

 private:
  enum class Kind : uint8_t { kAbsent, kScalar, kArray, kObject };
  template <typename Value>
  static Spec From(const Value& value);

  Kind kind_ = Kind::kAbsent;
  std::string text_;
  std::vector<std::string> keys_;
  std::vector<Spec> items_;
};

// Ends the process: a mistake in a description must not pass for a driver's answer.
[[noreturn]] void Die(std::string_view message);

}  // namespace capsd::fake
