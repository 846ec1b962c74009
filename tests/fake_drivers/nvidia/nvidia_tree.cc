// The files that NVIDIA's kernel module shows for the "nvidia" section of a machine description.
#include "common/base/text.h"
#include "tests/fake_drivers/nvidia/nvidia_machine.h"
#include "tests/fake_drivers/support/tree.h"

namespace capsd::fake {
namespace {

// Returns the card's lines of the table of capability minors. The numbering is the driver's.
std::string AddMigCapabilities(const Spec& gpu, Tree& tree) {
  std::string table;
  const int card = MinorOf(gpu);
  const auto add = [&](const std::string& instance, int minor) {
    table += Cat("gpu", card, '/', instance, "/access ", minor, '\n');
    tree.File(Cat("/proc/driver/nvidia/capabilities/gpu", card, "/mig/", instance, "/access"),
              Cat("DeviceFileMinor: ", minor, "\nDeviceFileMode: 292\nDeviceFileModify: 1\n"));
    tree.File(Cat("/dev/nvidia-caps/nvidia-cap", minor), "");
  };
  for (const Spec& instance : InstancesOf(gpu)) {
    const int gi = instance["gi"].Int();
    const int ci = instance["ci"].Int();
    const int first = 3 + card * 135 + gi * 9;
    add(Cat("gi", gi), first);
    add(Cat("gi", gi, "/ci", ci), first + 1 + ci);
  }
  return table;
}

}  // namespace

void AddNvidia(const Spec& section, Tree& tree) {
  const std::string version = NvidiaDriverVersion(section);
  std::string capabilities = "config 1\nmonitor 2\n";
  for (const Spec& gpu : section["gpus"].Items()) {
    if (!gpu["pci"]) continue;
    tree.PciDevice(
        gpu,
        {.vendor_id = 0x10de, .class_code = 0x030200, .driver = version.empty() ? "" : "nvidia"});
    if (!DrivenByNvidia(section, gpu)) continue;
    tree.File(Cat("/proc/driver/nvidia/gpus/", gpu["pci"].Text(), "/information"),
              Cat("Model: \t\t ", NameOf(gpu), "\nIRQ:   \t\t 16\nGPU UUID: \t ", UuidOf(gpu),
                  "\nBus Type: \t PCIe\nBus Location: \t ", gpu["pci"].Text(),
                  "\nDevice Minor: \t ", MinorOf(gpu), "\nGPU Excluded:\t No\n"));
    if (!gpu["hidden"].Bool()) tree.File(Cat("/dev/nvidia", MinorOf(gpu)), "");
    capabilities += AddMigCapabilities(gpu, tree);
  }
  if (version.empty()) return;
  tree.File("/sys/module/nvidia/version", version + '\n');
  tree.File("/proc/driver/nvidia/version",
            Cat("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  ", version,
                "  Release Build\nGCC version:  gcc version 12.2.0\n"));
  tree.File("/proc/driver/nvidia-caps/mig-minors", capabilities);
  tree.File("/dev/nvidiactl", "");
  tree.File("/dev/nvidia-uvm", "");
}

}  // namespace capsd::fake
