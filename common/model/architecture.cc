#include "common/model/architecture.h"

#include <algorithm>

#include "common/base/text.h"

namespace capsd {
namespace {

// A major number: one or two digits, with no leading zero.
std::optional<uint32_t> ParseMajor(std::string_view digits) {
  const auto value = ParseUint(digits);
  if (!value || digits.size() > 2 || digits[0] == '0') return std::nullopt;
  return static_cast<uint32_t>(*value);
}

std::optional<Architecture> ParseNvidia(std::string_view digits) {
  if (digits.size() < 2 || !IsDigit(digits.back())) return std::nullopt;
  const auto major = ParseMajor(digits.substr(0, digits.size() - 1));
  if (!major) return std::nullopt;
  return NvidiaArch{*major, static_cast<uint32_t>(digits.back() - '0')};
}

std::optional<Architecture> ParseAmd(std::string_view digits) {
  if (digits.size() < 3) return std::nullopt;
  const auto major = ParseMajor(digits.substr(0, digits.size() - 2));
  const auto rest = ParseUint(digits.substr(digits.size() - 2), 16);
  if (!major || !rest) return std::nullopt;
  return AmdArch{*major, static_cast<uint32_t>(*rest >> 4), static_cast<uint32_t>(*rest & 15)};
}

std::optional<Architecture> ParseIntel(std::string_view digits) {
  const auto parts = Split(digits, '_');
  if (parts.size() != 2) return std::nullopt;
  const auto major = ParseUint(parts[0]);
  const auto minor = ParseUint(parts[1]);
  if (!major || !minor || *major > 1023 || *minor > 255) return std::nullopt;
  return IntelArch::FromIpVersion(static_cast<uint32_t>(*major), static_cast<uint32_t>(*minor));
}

}  // namespace

IntelArch IntelArch::FromIpVersion(uint32_t major, uint32_t minor) {
  return {Cat("xe_", major, '_', minor)};
}

Vendor VendorOf(const Architecture& arch) {
  if (std::holds_alternative<NvidiaArch>(arch)) return Vendor::kNvidia;
  return std::holds_alternative<AmdArch>(arch) ? Vendor::kAmd : Vendor::kIntel;
}

std::string Name(const Architecture& arch) {
  if (const auto* sm = std::get_if<NvidiaArch>(&arch)) return Cat("sm_", sm->major, sm->minor);
  if (const auto* gfx = std::get_if<AmdArch>(&arch)) {
    return Cat("gfx", gfx->major, Hex(gfx->minor, 1), Hex(gfx->stepping, 1));
  }
  return std::get<IntelArch>(arch).name;
}

std::optional<Architecture> ParseArchitecture(std::string_view name) {
  if (name.size() < 3) return std::nullopt;
  const std::string prefix = Lower(name.substr(0, 3));
  if (prefix == "sm_") return ParseNvidia(name.substr(3));
  if (prefix == "gfx") return ParseAmd(name.substr(3));
  if (prefix == "xe_") return ParseIntel(name.substr(3));
  return std::nullopt;
}

std::optional<Architecture> ParseArchitecture(std::string_view name, Vendor vendor) {
  if (auto arch = ParseArchitecture(name)) {
    return VendorOf(*arch) == vendor ? std::move(arch) : std::nullopt;
  }
  const bool is_word = !name.empty() && IsLetter(name[0]) &&
                       std::all_of(name.begin(), name.end(),
                                   [](char c) { return IsLetter(c) || IsDigit(c) || c == '_'; });
  if (vendor != Vendor::kIntel || !is_word) return std::nullopt;
  return IntelArch{Lower(name)};
}

}  // namespace capsd
