#include "common/requirement/checker.h"

#include <algorithm>

#include "common/base/size.h"
#include "common/requirement/job_checker.h"
#include "common/requirement/term_reader.h"

namespace capsd {
namespace {

using Compared = TermForm::Compared;
using Flag = FlagTerm::Flag;

Result<Term> Alone(const TermReader& reader, Term term) {
  const std::string name = Lower(reader.syntax().name.text);
  if (Status form = reader.CheckForm({Cat('\'', name, "' or 'not ", name, '\'')}); !form) {
    return form.error();
  }
  return term;
}

// Fills in the comparison of a device fact that must have one.
template <typename Fact, typename Read>
Result<Term> Compare(const TermReader& reader, std::string_view example, Fact fact,
                     const Read& read) {
  if (Status form = reader.CheckForm({example, Compared::kAlways}); !form) return form.error();
  auto comparison = reader.ReadComparison<std::decay_t<decltype(fact.comparison.values[0])>>(read);
  if (!comparison) return comparison.error();
  fact.comparison = *std::move(comparison);
  return Term(DeviceTerm(std::move(fact)));
}

Error Unordered(const TermReader& reader, std::string_view what) {
  return reader.ErrorAt(reader.syntax().comparison,
                        Cat(what, " have no order; use ==, != or in (...)"));
}

Result<Term> CheckVendor(const TermReader& reader, Names& /*names*/) {
  if (reader.IsOrdered()) return Unordered(reader, "vendors");
  return Compare(reader, "vendor == amd", VendorTerm{}, [](const Token& token) -> Result<Vendor> {
    if (const auto vendor = ParseVendor(token.Value())) return *vendor;
    std::vector<std::string_view> vendors;
    for (const VendorInfo& info : kVendors) vendors.push_back(info.name);
    const std::string hint = DidYouMean(Lower(token.Value()), vendors);
    return Error{Cat("unknown vendor ", Quoted(token.Value()),
                     hint.empty() ? "; the vendors are " + Join(vendors, ", ") : hint)};
  });
}

template <bool kPhysical>
Result<Term> CheckArch(const TermReader& reader, Names& names) {
  const auto read = [&](const Token& token) -> Result<Architecture> {
    auto arch = names.FindArchitecture(token.Value());
    if (!arch || !reader.IsOrdered() || VendorOf(*arch) == Vendor::kNvidia) return arch;
    return Error{Cat(Info(VendorOf(*arch)).title, "'s architectures have no order, since a later",
                     " one may lack what an earlier one has; name a feature, or write arch in (",
                     Name(*arch), ", ...)")};
  };
  return Compare(reader, "arch >= sm_80 or arch in (gfx942, gfx950)", ArchTerm{kPhysical}, read);
}

Result<Term> CheckFamily(const TermReader& reader, Names& names) {
  if (reader.IsOrdered()) return Unordered(reader, "families");
  return Compare(reader, "family == hopper", FamilyTerm{},
                 [&](const Token& token) { return names.FindFamily(token.Value()); });
}

Result<Term> CheckSize(const TermReader& reader, std::optional<uint64_t> Device::*member,
                       std::string_view example) {
  return Compare(reader, example, SizeTerm{member},
                 [](const Token& token) { return ParseSize(token.Value()); });
}

Result<Term> CheckCount(const TermReader& reader, std::optional<uint32_t> Device::*member,
                        std::string_view example) {
  return Compare(reader, example, CountTerm{member}, [](const Token& token) -> Result<uint64_t> {
    if (const auto number = ParseUint(token.Value())) return *number;
    return Error{Cat(Quoted(token.Value()), " is not a whole number")};
  });
}

Result<Term> CheckDriver(const TermReader& reader, DriverTerm term, std::string_view example) {
  if (Status form = reader.CheckForm({example, Compared::kAlways}); !form) return form.error();
  auto versions = reader.ReadVersions();
  if (!versions) return versions.error();
  term.comparison = *std::move(versions);
  return Term(DeviceTerm(std::move(term)));
}

Result<Term> CheckLibrary(const TermReader& reader, Names& /*names*/) {
  if (Status form = reader.CheckForm({"node_library(\"cudnn\") >= 9", Compared::kMaybe, 1, 1});
      !form) {
    return form.error();
  }
  const Token& argument = reader.syntax().arguments[0];
  const std::string name = Lower(argument.Value());
  const std::vector<std::string_view> known(std::begin(kLibraryNames), std::end(kLibraryNames));
  if (std::count(known.begin(), known.end(), name) == 0) {
    const std::string hint = DidYouMean(name, known);
    return reader.ErrorAt(argument.text,
                          Cat("unknown library ", Quoted(argument.Value()),
                              hint.empty() ? "; the libraries are " + Join(known, ", ") : hint));
  }
  auto versions = reader.ReadVersions();
  if (!versions) return versions.error();
  return Term(NodeTerm(LibraryTerm{name, *std::move(versions)}));
}

Result<Term> CheckRuns(const TermReader& reader, Names& /*names*/) {
  if (Status form = reader.CheckForm({"runs(\"sm_80 sm_90a\")", Compared::kNever, 1, 256}); !form) {
    return form.error();
  }
  const std::vector<Token>& arguments = reader.syntax().arguments;
  std::vector<std::string> lists;
  lists.reserve(arguments.size());
  for (const Token& argument : arguments) lists.push_back(argument.Value());
  auto targets = CodeTargets::Parse(Join(lists, " "));
  if (!targets) return reader.ErrorAt(arguments[0].text, targets.error().message);
  return Term(DeviceTerm(RunsTerm{*std::move(targets)}));
}

struct FactRow {
  char name[16];
  Result<Term> (*check)(const TermReader&, Names&);
};

// Every name of the language that is not a feature or `gate`.
// clang-format off
constexpr FactRow kFacts[] = {
  {"vendor", CheckVendor},
  {"arch", CheckArch<false>},
  {"physical_arch", CheckArch<true>},
  {"family", CheckFamily},
  {"memory", [](const TermReader& r, Names&) {
     return CheckSize(r, &Device::memory_bytes, "memory >= 40GiB"); }},
  {"shared_memory", [](const TermReader& r, Names&) {
     return CheckSize(r, &Device::shared_memory_bytes, "shared_memory >= 160KiB"); }},
  {"l2_cache", [](const TermReader& r, Names&) {
     return CheckSize(r, &Device::l2_cache_bytes, "l2_cache >= 40MiB"); }},
  {"compute_units", [](const TermReader& r, Names&) {
     return CheckCount(r, &Device::compute_units, "compute_units >= 100"); }},
  {"warp_size", [](const TermReader& r, Names&) {
     return CheckCount(r, &Device::warp_size, "warp_size == 32"); }},
  {"integrated", [](const TermReader& r, Names&) { return Alone(r, FlagTerm{Flag::kIntegrated}); }},
  {"partition", [](const TermReader& r, Names&) { return Alone(r, FlagTerm{Flag::kPartition}); }},
  {"usable", [](const TermReader& r, Names&) { return Alone(r, FlagTerm{Flag::kUsable}); }},
  {"wsl", [](const TermReader& r, Names&) { return Alone(r, WslTerm{}); }},
  {"true", [](const TermReader& r, Names&) { return Alone(r, ConstantTerm{true}); }},
  {"false", [](const TermReader& r, Names&) { return Alone(r, ConstantTerm{false}); }},
  {"nvidia_driver", [](const TermReader& r, Names&) {
     return CheckDriver(r, {Vendor::kNvidia}, "nvidia_driver >= 570"); }},
  {"cuda_driver", [](const TermReader& r, Names&) {
     return CheckDriver(r, {Vendor::kNvidia, true}, "cuda_driver >= 12.4"); }},
  {"amdgpu_driver", [](const TermReader& r, Names&) {
     return CheckDriver(r, {Vendor::kAmd}, "amdgpu_driver >= 6.10"); }},
  {"node_library", CheckLibrary},
  {"runs", CheckRuns},
  {"package", [](const TermReader& r, Names&) { return CheckPackage(r); }},
  {"symbol", [](const TermReader& r, Names&) { return CheckSymbol(r); }},
  {"env", [](const TermReader& r, Names&) { return CheckVariable(r); }},
};
// clang-format on

std::string SuggestName(const std::string& name, Names& names) {
  if (const std::string term = names.TermFor(name); !term.empty()) {
    return Cat("; did you mean '", term, "'?");
  }
  if (name.ends_with("capability") || name == "cc" || name == "sm") {
    return "; a number means nothing across vendors, so name a feature or write arch >= sm_90";
  }
  std::vector<std::string_view> known = {"gate"};
  for (const FeatureInfo& feature : kFeatures) known.push_back(feature.name);
  for (const FactRow& fact : kFacts) known.emplace_back(fact.name);

  // "fp8" is a part of several names, and which one is meant matters.
  std::vector<std::string> wholes;
  for (std::string_view candidate : known) {
    const auto parts = Split(candidate, '_');
    if (std::count(parts.begin(), parts.end(), name) > 0) wholes.push_back(Quoted(candidate));
  }
  if (!wholes.empty() && wholes.size() <= 4)
    return Cat("; did you mean ", Join(wholes, " or "), '?');
  const std::string hint = DidYouMean(name, known);
  return hint.empty() ? "; `capsctl features` lists the names" : hint;
}

}  // namespace

Result<Term> CheckTerm(const TermSyntax& syntax, const SourceText& source, Names& names) {
  const TermReader reader(syntax, source);
  const std::string name = Lower(syntax.name.text);
  if (const auto feature = FindFeature(name)) return Alone(reader, FeatureTerm{*feature});
  for (const FactRow& fact : kFacts) {
    if (name == fact.name) return fact.check(reader, names);
  }
  return source.ErrorAt(syntax.name.text,
                        Cat("unknown name ", Quoted(syntax.name.text), SuggestName(name, names)));
}

Result<const Gate*> CheckGateTerm(const TermSyntax& syntax, const SourceText& source,
                                  Names& names) {
  const TermForm form = {"gate(\"rocm.usable\")", Compared::kNever, 1, 1};
  if (Status status = TermReader(syntax, source).CheckForm(form); !status) return status.error();
  auto gate = names.FindGate(syntax.arguments[0].Value());
  if (!gate) return source.ErrorAt(syntax.arguments[0].text, gate.error().message);
  return gate;
}

}  // namespace capsd
