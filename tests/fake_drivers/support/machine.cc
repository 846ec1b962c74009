#include "tests/fake_drivers/support/machine.h"

#include <cstdlib>

#include "common/base/text.h"
#include "common/os/file.h"

namespace capsd::fake {
namespace {

Spec LoadWithBases(const std::string& name, int depth) {
  const bool is_path = name.find('/') != std::string::npos || name.ends_with(".json");
  const std::string path = is_path ? name : Cat(CAPSD_MACHINES_DIR, '/', name, ".json");
  if (depth > 8) Die(path + " extends itself");
  const auto text = ReadFile(path, 8 << 20);
  if (!text) Die(text.error().message);
  const auto own = Spec::Parse(*text);
  if (!own) Die(Cat(path, ": ", own.error().message));
  Spec machine;
  for (const Spec& base : (*own)["extends"].Items()) {
    machine.Merge(LoadWithBases(base.Text(), depth + 1));
  }
  machine.Merge(*own);
  return machine;
}

Spec AddressOfCopy(const Spec& pci, size_t copy) {
  const std::vector<Spec> addresses = pci.Items();
  if (addresses.empty()) return {};
  if (copy < addresses.size()) return addresses[copy];
  const std::string last = addresses.back().Text();
  const std::vector<std::string_view> fields = Split(last, ':');
  const auto bus = fields.size() == 3 ? ParseUint(fields[1], 16) : std::nullopt;
  if (!bus) Die(Cat(Quoted(last), " is not a PCI address"));
  return Spec::Of(Cat(fields[0], ':', Hex(*bus + copy + 1 - addresses.size(), 2), ':', fields[2]));
}

Spec ExpandGpus(const Spec& section) {
  Spec gpus;
  size_t index = 0;
  for (Spec entry : section["gpus"].Items()) {
    if (section["each"]) entry.Merge(section["each"]);
    for (size_t copy = 0; copy < entry["count"].Uint(1); ++copy, ++index) {
      Spec gpu = entry;
      gpu.Set("index", Spec::Of(Cat(index)));
      gpu.Set("pci", AddressOfCopy(entry["pci"], copy));
      if (const Spec& exception = section["except"][Cat(index)]) gpu.Merge(exception);
      gpus.Append(std::move(gpu));
    }
  }
  return gpus;
}

}  // namespace

Spec LoadMachine(const std::string& name) {
  const Spec written = LoadWithBases(name, 0);
  Spec machine = written;
  for (const std::string& key : written.keys()) {
    if (!written[key]["gpus"]) continue;
    Spec section = written[key];
    section.Set("gpus", ExpandGpus(section));
    machine.Set(key, std::move(section));
  }
  return machine;
}

Spec CurrentMachine() {
  const char* name = std::getenv("CAPSD_FAKE_MACHINE");
  return name != nullptr && name[0] != '\0' ? LoadMachine(name) : Spec();
}

}  // namespace capsd::fake
