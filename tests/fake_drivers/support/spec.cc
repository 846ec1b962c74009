#include "tests/fake_drivers/support/spec.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/base/size.h"
#include "common/base/text.h"

namespace capsd::fake {

template <typename Value>
Spec Spec::From(const Value& value) {
  Spec spec;
  if (value.IsObject()) {
    spec.kind_ = Kind::kObject;
    for (const auto& member : value.GetObject()) {
      spec.Set(member.name.GetString(), From(member.value));
    }
  } else if (value.IsArray()) {
    spec.kind_ = Kind::kArray;
    for (const auto& item : value.GetArray()) spec.Append(From(item));
  } else if (value.IsString()) {
    spec = Of({value.GetString(), value.GetStringLength()});
  } else if (value.IsBool()) {
    spec = Of(value.GetBool() ? "1" : "0");
  }
  return spec;
}

Result<Spec> Spec::Parse(const std::string& json) {
  rapidjson::Document document;
  document.Parse<rapidjson::kParseCommentsFlag | rapidjson::kParseTrailingCommasFlag |
                 rapidjson::kParseNumbersAsStringsFlag>(json.c_str());
  if (!document.HasParseError()) return From<rapidjson::Value>(document);
  const auto line = std::count(json.data(), json.data() + document.GetErrorOffset(), '\n') + 1;
  return Error{Cat("line ", line, ": ", rapidjson::GetParseError_En(document.GetParseError()))};
}

Spec Spec::Of(std::string text) {
  Spec spec;
  spec.kind_ = Kind::kScalar;
  spec.text_ = std::move(text);
  return spec;
}

const Spec& Spec::operator[](std::string_view key) const {
  static const Spec absent;
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  return found == keys_.end() ? absent : items_[found - keys_.begin()];
}

std::vector<Spec> Spec::Items() const {
  return kind_ == Kind::kScalar ? std::vector<Spec>{*this} : items_;
}

std::string Spec::Text(std::string_view otherwise) const {
  return std::string(kind_ == Kind::kScalar ? std::string_view(text_) : otherwise);
}

bool Spec::Bool(bool otherwise) const { return Uint(otherwise ? 1 : 0) != 0; }

uint64_t Spec::Uint(uint64_t otherwise) const {
  if (!*this) return otherwise;
  if (text_.starts_with('-')) return -Of(text_.substr(1)).Uint();
  const auto number = text_.starts_with("0x") ? ParseUint(text_.substr(2), 16) : ParseUint(text_);
  if (number) return *number;
  const auto size = ParseSize(text_);
  if (!size) Die(Cat(Quoted(text_), " is not a number or a size"));
  return *size;
}

int Spec::Int(int otherwise) const { return *this ? static_cast<int>(Uint()) : otherwise; }

void Spec::Set(std::string_view key, Spec value) {
  kind_ = Kind::kObject;
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  if (found != keys_.end()) {
    items_[found - keys_.begin()] = std::move(value);
  } else {
    keys_.emplace_back(key);
    items_.push_back(std::move(value));
  }
}

void Spec::Append(Spec item) {
  kind_ = Kind::kArray;
  items_.push_back(std::move(item));
}

void Spec::Merge(const Spec& patch) {
  if (kind_ != Kind::kObject || patch.kind_ != Kind::kObject) {
    *this = patch;
    return;
  }
  for (const std::string& key : patch.keys_) {
    Spec merged = (*this)[key];
    merged.Merge(patch[key]);
    Set(key, std::move(merged));
  }
}

void Die(std::string_view message) {
  std::fputs(Cat("machine description: ", message, '\n').c_str(), stderr);
  ::_exit(70);
}

}  // namespace capsd::fake
