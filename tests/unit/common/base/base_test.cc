#include "common/base/entries.h"
#include "common/base/environment.h"
#include "common/base/limits.h"
#include "common/base/size.h"
#include "common/base/text.h"
#include "tests/support/text_checks.h"

namespace capsd {
namespace {

TEST(Text, ParseUintTakesOnlyWholeNumbersThatFit) {
  EXPECT_EQ(ParseUint("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(ParseUint("ff", 16), 255U);
  for (const char* bad : {"", "-1", "+1", " 1", "1 ", "1.0", "0x1", "18446744073709551616"}) {
    EXPECT_FALSE(ParseUint(bad)) << bad;
  }
}

TEST(Text, BadUtf8IsReplacedAndGoodIsKept) {
  EXPECT_EQ(ValidUtf8("é€😀"), "é€😀");
  EXPECT_EQ(ValidUtf8("a\xff"), "a\ufffd");
  EXPECT_EQ(ValidUtf8("\xc0\x80"), "\ufffd\ufffd");
  EXPECT_EQ(ValidUtf8("\xed\xa0\x80"), "\ufffd\ufffd\ufffd");
  EXPECT_EQ(ValidUtf8("\xe2\x82"), "\ufffd\ufffd");
}

TEST(Text, PrintableCannotSteerATerminal) {
  EXPECT_EQ(Printable("a\x1b[31mb\nc\xc2\x9b"), "a?[31mb c?");
}

TEST(Text, SuggestsOnlyNearNames) {
  EXPECT_EQ(Closest("memroy", {"tma", "memory"}), "memory");
  EXPECT_EQ(Closest("banana", {"tma", "memory"}), std::nullopt);
}

TEST(Size, ReadsBinaryAndDecimalUnitsInAnyCase) {
  EXPECT_EQ(*ParseSize("40GiB"), 40ULL << 30);
  EXPECT_EQ(*ParseSize("40 gb"), 40'000'000'000U);
  EXPECT_EQ(*ParseSize("1.5KiB"), 1536U);
}

TEST(Size, ErrorsSuggestAUnit) {
  EXPECT_TRUE(FailsWith(ParseSize("40"), "did you mean 40GiB?"));
  EXPECT_TRUE(FailsWith(ParseSize("512M"), "did you mean 512MiB?"));
  EXPECT_TRUE(FailsWith(ParseSize("99999999999TiB"), "too large"));
}

TEST(Size, ASizeThatFallsShortNeverLooksSufficient) {
  EXPECT_EQ(FormatSize((80ULL << 30) - 1), "79.9 GiB");
  EXPECT_EQ(FormatSize(232448), "227 KiB");
}

TEST(Environment, SetButEmptyIsNotUnset) {
  Environment environment = {{"A", ""}, {"AB", "1"}};
  EXPECT_EQ(environment.Get("A"), "");
  EXPECT_EQ(environment.GetNonEmpty("A"), std::nullopt);
  environment.Unset("A");
  EXPECT_EQ(environment.Get("A"), std::nullopt);
  EXPECT_EQ(environment.Get("AB"), "1");
}

TEST(Environment, UnsetRemovesEveryCopyOfAVariable) {
  const char* entries[] = {"A=1", "junk", "A=2", nullptr};
  Environment environment = Environment::From(entries);
  EXPECT_EQ(environment.Get("A"), "1");
  environment.Unset("A");
  EXPECT_TRUE(environment.Variables().empty());
}

std::string Listed(std::string_view text) {
  const auto entries = ParseEntries(text, "f");
  if (!entries) return entries.error().message;
  std::string out;
  for (const Entry& entry : *entries) {
    out += Cat(entry.line, ' ', entry.key, '=', entry.value, " (", entry.comment, ")|");
  }
  return out;
}

TEST(Entries, FilesAsPeopleSaveThemReadLikeCleanOnes) {
  const std::string clean = "# About a.\na = 1\n  and 2\n\nb = \"#\" # Not a part.\n";
  const std::string expected = "2 a=1\nand 2 (About a.)|5 b=\"#\" ()|";
  EXPECT_EQ(Listed(clean), expected);
  EXPECT_EQ(Listed("\xef\xbb\xbf# About a.\r\nA\t=\t1 \r\n\tand 2\r\n \r\nB=\"#\""), expected);
  EXPECT_EQ(Listed("# About a.\ra = 1\r and 2\r\rb = \"#\"\r"), expected);
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  EXPECT_EQ(Listed(utf16), expected);
}

TEST(Entries, JoinedAndPastedFilesReadLikeCleanOnes) {
  EXPECT_EQ(Listed("\ufeffa = 1\n\ufeffb\u00a0=\u00a0'x\u00a0y'\u00a0\n\u00a0and 2\n"),
            "1 a=1 ()|2 b='x\u00a0y'\nand 2 ()|");
  EXPECT_TRUE(Contains(Listed("a\u200b = 1\n"), "'a<U+200b> = 1'"));
}

TEST(Entries, OnePastedBlankIsMendedWhereverItStands) {
  for (size_t length = 1; length <= 17; ++length) {
    const std::string key(length, 'a');
    EXPECT_EQ(Listed(key + " = 1\u00a0"), "1 " + key + "=1 ()|");
  }
}

TEST(Entries, ASemicolonStartsACommentOnlyWhereItIsAskedTo) {
  const std::string text = "a = /dir/b;c ; labels\n";
  EXPECT_EQ(ParseEntries(text, "f")->at(0).value, "/dir/b;c ; labels");
  EXPECT_EQ(ParseEntries("; note\n" + text, "f", Comments::kSemicolonToo)->at(0).value, "/dir/b;c");
}

TEST(Text, NothingPrintableBreaksOrReordersALine) {
  // As bytes, since compilers warn of these in a literal.
  const std::string override = {'\xe2', '\x80', '\xae'};
  EXPECT_EQ(Printable("a\u2028b\u2029c" + override + "d\u0085\u00e9"), "a b c?d?\u00e9");
}

TEST(Entries, ErrorsNameFileAndLine) {
  EXPECT_TRUE(Contains(Listed("a = 1\nand 2\n"), "f:2: expected 'name = value'"));
  EXPECT_TRUE(Contains(Listed(std::string("a = 1\n\0", 7)), "f:2: not text"));
  EXPECT_TRUE(Contains(Listed(std::string(kMaxEntryFileBytes + 1, '\n')), "limit"));
}

}  // namespace
}  // namespace capsd
