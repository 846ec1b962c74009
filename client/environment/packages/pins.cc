#include "client/environment/packages/pins.h"

#include <algorithm>
#include <set>

#include "client/environment/packages/installed_files.h"
#include "common/base/text.h"
#include "common/model/package_name.h"
#include "common/model/package_version.h"

namespace capsd {
namespace {

// Each of its clauses names Linux, or a processor that GPU wheels are built for.
bool HoldsOnLinux(std::string_view marker) {
  std::string text = Join(Words(Lower(marker), " \t'\"()"), " ") + " and ";
  for (size_t end = 0; (end = text.find(" and ")) != text.npos; text.erase(0, end + 5)) {
    if (std::min(text.find("== linux"), text.find("== x86_64")) > end) return false;
  }
  return true;
}

}  // namespace

std::vector<Pin> ReadPins(const Distribution& distribution) {
  std::vector<Pin> pins;
  for (const std::string_view line : distribution.requirements) {
    const std::string_view required = Trim(line.substr(0, line.find(';')));
    const std::string_view marker = line.substr(std::min(line.find(';'), line.size() - 1) + 1);
    if (required.empty() || marker.find("extra") != marker.npos) continue;
    const size_t first = std::min(required.find_first_of("<>=!~@"), required.size());
    const std::string_view rest = required.substr(first);
    pins.push_back({NormalizePackageName(required.substr(0, required.find_first_of(" [(<>=!~@"))),
                    rest.starts_with('@') ? "" : Join(Words(rest, " ()"), ""),
                    marker.empty() || HoldsOnLinux(marker)});
  }
  return pins;
}

bool IsBelow(const std::string& version, const Pin& pin) {
  return std::ranges::any_of(Words(pin.specifiers, ","), [&](std::string_view each) {
    const bool has_least =
        each.starts_with(">=") || each.starts_with("==") || each.starts_with("~=");
    if (each.ends_with(".*")) each.remove_suffix(2);
    return has_least && MeetsSpecifiers(version, Cat(">=", each.substr(2))) == false;
  });
}

std::vector<UnmetPin> FindUnmetPins(const SoftwareEnvironment& software, const PythonPath& path,
                                    const Distribution& distribution,
                                    const std::vector<std::string>& names) {
  std::vector<UnmetPin> unmet;
  std::set<std::string> seen;
  std::vector<Pin> pins = ReadPins(distribution);
  for (size_t i = 0; i < pins.size(); ++i) {
    const Pin pin = pins[i];
    if (!pin.certain || !MatchesAny(names, pin.name) || !seen.insert(pin.name).second) continue;
    const auto found = FindDistribution(software, path, pin.name);
    if (!found) {
      unmet.push_back({pin, "", found.error().message});
    } else if (const std::optional<Distribution>& other = *found) {
      if (IsBelow(other->version, pin)) {
        unmet.push_back({pin, other->version});
      } else if (const auto lost = FindLostModule(software.files(), path, *other)) {
        unmet.push_back({.pin = pin, .lost = *lost});
      }
      for (const Pin& next : ReadPins(*other)) pins.push_back(next);
    } else if (!HasModule(software.files(), path.entries, UsualModuleOf({.name = pin.name}))) {
      // The module is sought because some build systems install one without its metadata.
      unmet.push_back({pin, ""});
    }
  }
  return unmet;
}

}  // namespace capsd
