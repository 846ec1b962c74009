#include "common/base/entries.h"

#include <algorithm>
#include <cstring>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace capsd {
namespace {

void AppendUtf8(std::string& out, uint32_t code) {
  const int continuations = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint32_t kLead[] = {0x00, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(kLead[continuations] | code >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
  }
}

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    const uint32_t first = static_cast<unsigned char>(bytes[at]);
    const uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string out;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    AppendUtf8(out, code);
  }
  return out;
}

// Pasted text has these where its writer saw blanks.
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

std::string WithPlainBlanks(std::string_view line) {
  const size_t quotes_begin = line.find_first_of("\"'");
  const size_t quotes_end = line.find_last_of("\"'");
  std::string out;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool blank =
        (i < quotes_begin || i > quotes_end) && line.substr(i).starts_with(kNoBreakSpace);
    out += blank ? ' ' : line[i];
    if (blank) ++i;
  }
  return out;
}

// No NUL, no CR, and nothing past ASCII.
bool IsPlainAscii(std::string_view text) {
  uint64_t bits = 0;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    bits |= word;
  }
  for (; at < text.size(); ++at) bits |= static_cast<unsigned char>(text[at]);
  return (bits & 0x8080808080808080) == 0 && text.find('\0') == text.npos &&
         text.find('\r') == text.npos;
}

std::string_view WithoutComment(std::string_view line, bool semicolons) {
  if (line.find('#') == line.npos && line.find(';') == line.npos) return line;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (quote != 0) {
      if (line[i] == '\\') {
        ++i;
      } else if (line[i] == quote) {
        quote = 0;
      }
    } else if (line[i] == '#' ||
               (semicolons && line[i] == ';' && (i == 0 || IsSpace(line[i - 1])))) {
      return line.substr(0, i);
    } else if (line[i] == '"' || (line[i] == '\'' && (i == 0 || !IsLetter(line[i - 1])))) {
      quote = line[i];
    }
  }
  return line;
}

// The key of a trimmed `key = value` line. A line such as `arch == sm_90` has none.
std::optional<std::string_view> KeyOf(std::string_view line) {
  const auto* const end = std::ranges::find_if_not(
      line, [](char c) { return IsLetter(c) || IsDigit(c) || c == '_' || c == '.' || c == '-'; });
  const std::string_view key(line.begin(), end);
  const std::string_view rest = Trim({end, line.end()});
  const bool assigns = rest.starts_with('=') && !rest.starts_with("==");
  return assigns && !key.empty() ? std::optional(key) : std::nullopt;
}

}  // namespace

std::string NormalizeText(std::string_view text) {
  std::string out;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    out = FromUtf16(text.substr(2), text[0] == '\xfe');
  } else {
    out = text;
  }
  // Files that were joined with cat have one each, at the start of a line.
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (out.find(kByteOrderMark) != out.npos) {
    std::vector<std::string_view> lines = Split(out, '\n');
    for (std::string_view& line : lines) {
      while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    }
    out = Join(lines, "\n");
  }
  if (out.find('\r') == out.npos) return out;
  size_t kept = 0;
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i] == '\r' && out[i + 1] == '\n') continue;
    out[kept++] = out[i] == '\r' ? '\n' : out[i];
  }
  out.resize(kept);
  return out;
}

Error ErrorAtLine(std::string_view origin, int line, std::string_view cause) {
  return Error{Cat(Printable(origin), ':', line, ": ", cause)};
}

Result<std::vector<Entry>> ParseEntries(std::string_view text, std::string_view origin,
                                        Comments comments) {
  if (text.size() > kMaxEntryFileBytes) {
    return Error{Cat(Printable(origin), ": larger than the limit of 1 MiB")};
  }
  // The built-in files are read on the way to a verdict, and need none of the mending.
  const bool is_plain = IsPlainAscii(text);
  const std::string normal = is_plain ? "" : NormalizeText(text);
  std::vector<Entry> entries;
  entries.reserve(text.size() / 256);
  std::string comment;
  int number = 0;
  int last_value_line = 0;
  std::string mended;
  for (std::string_view rest = is_plain ? text : normal; !rest.empty();) {
    std::string_view raw = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(raw.size() + 1, rest.size()));
    ++number;
    if (!is_plain) {
      if (raw.find(kNoBreakSpace) != raw.npos) raw = mended = WithPlainBlanks(raw);
      if (raw.find('\0') != raw.npos) return ErrorAtLine(origin, number, "not text: a NUL byte");
    }
    const std::string_view trimmed = Trim(raw);
    if (trimmed.starts_with('#')) {
      if (!comment.empty()) comment += ' ';
      comment += Trim(trimmed.substr(1));
      continue;
    }
    const std::string_view line =
        Trim(WithoutComment(trimmed, comments == Comments::kSemicolonToo));
    if (line.empty()) {
      comment.clear();
      continue;
    }
    if (line.starts_with('[') && line.ends_with(']')) {
      const std::string name = Lower(Join(Words(line.substr(1, line.size() - 2)), " "));
      entries.push_back({.is_section = true, .key = name, .comment = comment, .line = number});
    } else if (const auto key = KeyOf(line)) {
      entries.push_back({.key = Lower(*key),
                         .value = std::string(Trim(line.substr(line.find('=') + 1))),
                         .comment = comment,
                         .line = number});
    } else if (IsSpace(raw[0]) && !entries.empty() && !entries.back().is_section) {
      entries.back().value.append(static_cast<size_t>(number - last_value_line), '\n').append(line);
    } else {
      return ErrorAtLine(origin, number,
                         Cat("expected 'name = value' but found ", Quoted(line),
                             "; indent a line that continues the one above"));
    }
    last_value_line = number;
    comment.clear();
  }
  return entries;
}

}  // namespace capsd
