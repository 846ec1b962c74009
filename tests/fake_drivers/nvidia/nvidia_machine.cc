#include "tests/fake_drivers/nvidia/nvidia_machine.h"

#include <algorithm>
#include <cctype>

#include "common/base/text.h"

namespace capsd::fake {
namespace {

// Distinct from the first digits on, so that a short prefix names one device.
std::string MadeUpUuid(std::string_view prefix, uint64_t card, uint64_t instance) {
  const uint64_t first = (0x9e3779b1 * (card * 64 + instance + 1)) & 0xffffffff;
  return Cat(prefix, Hex(first, 8), "-0000-4000-8000-", Hex(card, 8), Hex(instance, 4));
}

}  // namespace

std::string NvidiaDriverVersion(const Spec& section) {
  return section ? section["driver_version"].Text("580.65.06") : "";
}

bool DrivenByNvidia(const Spec& section, const Spec& gpu) {
  return !NvidiaDriverVersion(section).empty() && gpu["driver"].Text("nvidia") == "nvidia";
}

std::vector<Spec> NvidiaGpus(const Spec& section, std::string_view library) {
  std::vector<Spec> gpus;
  for (const Spec& written : section["gpus"].Items()) {
    Spec gpu = written;
    if (written[library]) gpu.Merge(written[library]);
    if (DrivenByNvidia(section, gpu)) gpus.push_back(std::move(gpu));
  }
  return gpus;
}

int MinorOf(const Spec& gpu) { return gpu["minor"].Int(gpu["index"].Int()); }

std::string UuidOf(const Spec& gpu) {
  return gpu["uuid"].Text(MadeUpUuid("GPU-", gpu["index"].Uint(), 0));
}

std::string NameOf(const Spec& gpu) {
  std::string name = gpu["name"].Text();
  for (const Spec& byte : gpu["name_bytes"].Items()) name += static_cast<char>(byte.Uint());
  return name;
}

std::vector<Spec> InstancesOf(const Spec& gpu) {
  std::vector<Spec> instances;
  for (const Spec& written : gpu["mig"].Items()) {
    const uint64_t slot = written["slot"].Uint(instances.size());
    Spec instance = gpu;
    instance.Set("mig", {});
    instance.Set("reserved", Spec::Of("0"));
    instance.Set("name", Spec::Of(Cat(NameOf(gpu), " MIG ", written["profile"].Text())));
    instance.Set("uuid", Spec::Of(MadeUpUuid("MIG-", gpu["index"].Uint(), slot + 1)));
    instance.Set("slot", Spec::Of(Cat(slot)));
    instance.Set("gi", Spec::Of(Cat(slot + 1)));
    instance.Set("ci", Spec::Of("0"));
    instance.Merge(written);
    instances.push_back(std::move(instance));
  }
  return instances;
}

void CopyText(std::string_view text, char* buffer, size_t size) {
  const size_t copied = text.copy(buffer, size);
  if (copied < size) buffer[copied] = '\0';
}

std::string DriverAddress(const Spec& gpu, size_t domain_digits) {
  std::string address = gpu["pci"].Text("0000:00:00.0");
  address.insert(0, domain_digits - std::min(domain_digits, address.find(':')), '0');
  for (char& c : address) c = static_cast<char>(std::toupper(c));
  return address;
}

}  // namespace capsd::fake
