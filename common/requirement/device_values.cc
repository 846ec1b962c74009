// The values of terms about one device.
#include "common/base/size.h"
#include "common/base/text.h"
#include "common/requirement/comparison.h"
#include "common/requirement/term_value.h"

namespace capsd {
namespace {

std::string WhyUnknown(std::string_view what, const Device& device) {
  return Cat(what, device.detail.empty() ? "" : ": ", device.detail);
}

std::string WhoseGpu(const Device& device) {
  return Cat("this is an ", Info(device.vendor).title, " GPU");
}

std::string FeatureReason(Feature feature, Truth truth, const Device& device) {
  const FeatureInfo& info = kFeatures[feature];
  if (info.owner && *info.owner != device.vendor) {
    return Cat("an ", Info(*info.owner).title, " mechanism; ", WhoseGpu(device));
  }
  const auto note = device.feature_notes.find(std::string(info.name));
  if (note != device.feature_notes.end()) return note->second;
  if (!device.arch) {
    return truth == Truth::kUnknown ? WhyUnknown("the architecture is unknown", device)
                                    : "as the driver reports";
  }
  const std::string arch = Name(*device.arch);
  if (truth != Truth::kUnknown) return arch + (truth == Truth::kYes ? " has it" : " lacks it");
  if (device.family.empty()) return arch + " is not in the catalog, and is not guessed";
  return "the catalog does not say whether " + arch + " has it";
}

struct DeviceValue {
  const Device& device;
  const Snapshot& node;
  std::string* reason;

  Truth NotReported() const {
    return Because(Truth::kUnknown, reason, [&] { return WhyUnknown("not reported", device); });
  }

  Truth operator()(const FeatureTerm& term) const {
    const Truth truth = device.Has(term.feature);
    return Because(truth, reason, [&] { return FeatureReason(term.feature, truth, device); });
  }

  Truth operator()(const FlagTerm& term) const {
    if (term.flag == FlagTerm::Flag::kUsable) return Usable();
    const bool integrated = term.flag == FlagTerm::Flag::kIntegrated;
    const std::optional<bool> value = integrated ? device.integrated : device.partition;
    if (!value) return NotReported();
    return Because(ToTruth(value), reason, [&] {
      if (integrated) return *value ? "it shares the host's memory" : "a discrete GPU";
      return *value ? "a part of a card" : "a whole card";
    });
  }

  Truth Usable() const {
    return Because(ToTruth(device.usable), reason, [&] {
      const std::string_view runtime = Info(device.vendor).runtime;
      if (device.usable == true) return Cat("the ", runtime, " runtime initialised it");
      if (!device.detail.empty()) return device.detail;
      const Backend* backend = node.BackendOf(device.vendor);
      if (backend != nullptr && !backend->detail.empty()) return backend->detail;
      return device.usable ? Cat("the ", runtime, " runtime refused it")
                           : Cat("no ", runtime, " runtime was asked");
    });
  }

  Truth operator()(const VendorTerm& term) const {
    const Truth truth =
        Holds(term.comparison, [&](Vendor vendor) { return EqualIf(vendor == device.vendor); });
    return Because(truth, reason, [&] { return Name(device.vendor); });
  }

  Truth operator()(const ArchTerm& term) const {
    const auto& arch = term.physical && device.physical_arch ? device.physical_arch : device.arch;
    if (term.comparison.accepted != kEqual && device.vendor != Vendor::kNvidia) {
      return Because(Truth::kNo, reason,
                     [&] { return "NVIDIA's order does not apply; " + WhoseGpu(device); });
    }
    const Truth truth = Holds(term.comparison, [&](const Architecture& value) {
      if (VendorOf(value) != device.vendor) return EqualIf(false);
      if (!arch) return kAnyOrder;
      const auto* own = std::get_if<NvidiaArch>(&*arch);
      const auto* other = std::get_if<NvidiaArch>(&value);
      return own != nullptr && other != nullptr ? OrderOf(*own, *other) : EqualIf(*arch == value);
    });
    return Because(truth, reason, [&] {
      if (!arch)
        return truth == Truth::kUnknown ? WhyUnknown("not reported", device) : WhoseGpu(device);
      if (term.physical || !device.physical_arch) return Name(*arch);
      return Cat(Name(*arch), " by an override; the chip is ", Name(*device.physical_arch));
    });
  }

  Truth operator()(const FamilyTerm& term) const {
    const Truth truth = Holds(term.comparison, [&](const Family& value) {
      if (value.vendor != device.vendor) return EqualIf(false);
      return device.family.empty() ? kAnyOrder : EqualIf(device.family == value.name);
    });
    return Because(truth, reason, [&] {
      if (!device.family.empty()) return device.family;
      if (truth != Truth::kUnknown) return WhoseGpu(device);
      if (!device.arch) return WhyUnknown("the architecture is unknown", device);
      if (device.physical_arch) return Cat("the chip and its override are of different families");
      return Name(*device.arch) + " is not in the catalog, and is not guessed";
    });
  }

  static Truth Compare(const Comparison<uint64_t>& comparison, uint64_t fact) {
    return Holds(comparison, [&](uint64_t value) { return OrderOf(fact, value); });
  }

  Truth operator()(const SizeTerm& term) const {
    const std::optional<uint64_t>& bytes = device.*term.member;
    if (!bytes) return NotReported();
    return Because(Compare(term.comparison, *bytes), reason, [&] { return FormatSize(*bytes); });
  }

  Truth operator()(const CountTerm& term) const {
    const std::optional<uint32_t>& count = device.*term.member;
    if (!count) return NotReported();
    return Because(Compare(term.comparison, *count), reason, [&] { return Cat(*count); });
  }

  Truth operator()(const DriverTerm& term) const {
    if (term.vendor != device.vendor) {
      return Because(Truth::kNo, reason,
                     [&] { return Cat(Info(term.vendor).title, "'s driver; ", WhoseGpu(device)); });
    }
    const Backend* backend = node.BackendOf(term.vendor);
    if (backend == nullptr) return NotReported();
    const std::string& found =
        term.is_runtime_version ? backend->runtime_version : backend->driver_version;
    return Because(VersionHolds(term.comparison, found, 1), reason, [&] {
      const std::string words = DescribeVersion(term.comparison, found, 1);
      return found.empty() && !backend->detail.empty() ? Cat(words, ": ", backend->detail) : words;
    });
  }

  Truth operator()(const RunsTerm& term) const { return term.targets.RunsOn(device, reason); }
};

}  // namespace

Truth ValueOf(const DeviceTerm& term, const Device& device, const Snapshot& node,
              std::string* reason) {
  return std::visit(DeviceValue{device, node, reason}, term);
}

}  // namespace capsd
