#include "common/catalog/code_loading.h"

#include <algorithm>

namespace capsd {
namespace {

constexpr Loading kFarOff = {Truth::kNo, ""};
constexpr Loading kSameChip = {Truth::kYes, "is built for this chip"};

// nvlink joins code for these with no other target's, in either direction.
constexpr NvidiaArch kTegra[] = {{5, 3}, {6, 2}, {7, 2}, {8, 7}, {8, 8}, {10, 1}};

// The chips that NVIDIA has put in the family of their major number.
constexpr NvidiaArch kFamilyMembers[] = {{10, 0}, {10, 3}, {10, 7}, {11, 0}, {12, 0}, {12, 1}};

// CUDA 13 renamed Thor.
constexpr NvidiaArch kThorInCuda12 = {10, 1};
constexpr NvidiaArch kThor = {11, 0};

// From LLVM's AMDGPUUsage.
constexpr AmdGeneric kAmdGenerics[] = {
    {"gfx9-generic", 9, "00 02 04 06 09 0c"},
    {"gfx9-4-generic", 9, "40 41 42 50"},
    {"gfx10-1-generic", 10, "10 11 12 13"},
    {"gfx10-3-generic", 10, "30 31 32 33 34 35 36"},
    {"gfx11-generic", 11, "00 01 02 03 50 51 52 53"},
    {"gfx11-7-generic", 11, "70 71"},
    {"gfx12-generic", 12, "00 01"},
    {"gfx12-5-generic", 12, "50 51"},
};
constexpr AmdArch kInNoGeneric[] = {{9, 0, 8}, {9, 0, 10}};

template <typename T, size_t kSize>
bool Among(const T (&items)[kSize], const T& item) {
  return std::find(items, items + kSize, item) != items + kSize;
}

Loading CudaLoadsOn(const CudaTarget& target, NvidiaArch chip, const Device& device) {
  using Reach = CudaTarget::Reach;
  constexpr Loading kCompiled = {Truth::kYes, "is PTX that the driver compiles for this chip"};
  if (target.arch == chip) return target.ptx ? kCompiled : kSameChip;
  if (target.arch == kThorInCuda12 && chip == kThor) {
    if (target.ptx) return kCompiled;
    return {Truth::kUnknown, "is this chip's name before CUDA 13, and may no longer load"};
  }
  if (target.arch > chip) return kFarOff;
  if (target.reach == Reach::kExact) return {Truth::kNo, "loads only on the chip that it names"};
  if (target.reach == Reach::kPlain && target.ptx) return kCompiled;
  if (target.arch.major != chip.major) return kFarOff;
  const bool tegra = Among(kTegra, target.arch) || Among(kTegra, chip);
  if (target.reach == Reach::kFamily) {
    if (tegra) return {Truth::kNo, "is for another family"};
    if (Among(kFamilyMembers, target.arch) && Among(kFamilyMembers, chip)) {
      return {Truth::kYes, "covers this chip's family"};
    }
    return {Truth::kUnknown, "may cover this chip, whose family is not listed"};
  }
  // An integrated chip that nobody has listed may be the next Tegra.
  if (tegra || (device.integrated == true && device.family.empty())) {
    return {Truth::kUnknown, "is not guaranteed to load: Tegra code needs an exact match"};
  }
  return {Truth::kYes, "loads on later chips of the same major number"};
}

bool Covers(const AmdGeneric& generic, AmdArch chip) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const char ending[] = {kDigits[chip.minor & 15], kDigits[chip.stepping & 15]};
  return generic.major == chip.major && generic.members.find({ending, 2}) != std::string_view::npos;
}

Loading AmdProcessorLoadsOn(const AmdTarget& target, AmdArch chip) {
  if (target.generic == nullptr) return target.arch == chip ? kSameChip : kFarOff;
  if (Covers(*target.generic, chip)) return {Truth::kYes, "covers this chip"};
  if (target.generic->major != chip.major) return kFarOff;
  const bool placed = Among(kInNoGeneric, chip) ||
                      std::any_of(std::begin(kAmdGenerics), std::end(kAmdGenerics),
                                  [&](const AmdGeneric& other) { return Covers(other, chip); });
  if (placed) return {Truth::kNo, "does not cover this chip"};
  return {Truth::kUnknown, "may cover this chip, which is not listed"};
}

Truth SettingFits(std::optional<bool> built, std::optional<bool> device) {
  if (!built) return Truth::kYes;
  return device ? ToTruth(*built == *device) : Truth::kUnknown;
}

Loading AmdLoadsOn(const AmdTarget& target, AmdArch chip, const Device& device) {
  const Loading processor = AmdProcessorLoadsOn(target, chip);
  if (processor.truth == Truth::kNo) return processor;
  const Truth sramecc = SettingFits(target.sramecc, device.sramecc);
  const Truth xnack = SettingFits(target.xnack, device.xnack);
  if (sramecc == Truth::kNo) return {Truth::kNo, "needs the other sramecc setting"};
  if (xnack == Truth::kNo) return {Truth::kNo, "needs the other xnack setting"};
  if (sramecc == Truth::kUnknown) return {sramecc, "needs an sramecc setting that is not known"};
  if (xnack == Truth::kUnknown) return {xnack, "needs an xnack setting that is not known"};
  return processor;
}

}  // namespace

std::span<const AmdGeneric> AmdGenerics() { return kAmdGenerics; }

Loading LoadsOn(const CodeTarget& target, const Device& device) {
  if (target.vendor() != device.vendor) return kFarOff;
  if (!device.arch || VendorOf(*device.arch) != device.vendor) {
    return {Truth::kUnknown, "may load; the device's architecture is not known"};
  }
  if (const auto* cuda = std::get_if<CudaTarget>(&target.code)) {
    return CudaLoadsOn(*cuda, std::get<NvidiaArch>(*device.arch), device);
  }
  if (const auto* amd = std::get_if<AmdTarget>(&target.code)) {
    return AmdLoadsOn(*amd, std::get<AmdArch>(*device.arch), device);
  }
  return {Truth::kUnknown, "loads only if the job's HIP runtime can compile it for this chip"};
}

}  // namespace capsd
