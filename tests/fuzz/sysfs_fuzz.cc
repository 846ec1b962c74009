// The input's parts, between lines that are just "%", become the files of a small node.
#include "server/probe/cuda/nvidia_kernel.h"
#include "server/probe/hip/amd_inventory.h"
#include "server/probe/kernel/pci.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/temp_dir.h"

namespace capsd {

void Fuzz(std::string_view input) {
  static const TempDir directory;
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  const std::string card = "sys/bus/pci/devices/0000:0a:00.0/";
  for (const std::string& path :
       {nodes + "1/properties", nodes + "2/properties", nodes + "1/mem_banks/0/properties",
        nodes + "1/io_links/0/properties", nodes + "1/caches/0/properties", card + "vendor",
        card + "class", card + "numa_node", card + "product_name",
        card + "current_compute_partition",
        std::string("proc/driver/nvidia/gpus/0000:0a:00.0/information")}) {
    const size_t end = std::min(input.find("\n%\n"), input.size());
    directory.Write(path, input.substr(0, end));
    input.remove_prefix(std::min(end + 3, input.size()));
  }
  const Root root(directory.path());
  for (const AmdGpu& gpu : ReadAmdInventory(root).gpus) {
    const Device& device = gpu.device;
    CAPSD_FUZZ_CHECK(device.memory_bytes != 0U && device.compute_units != 0U);
    CAPSD_FUZZ_CHECK(NormalizePciAddress(device.pci_address) == device.pci_address);
    if (device.arch) CAPSD_FUZZ_CHECK(ParseArchitecture(Name(*device.arch)) == device.arch);
    CheckSafeText(device.name);
  }
  CAPSD_FUZZ_CHECK(ListPciGpus(root, Vendor::kNvidia).gpus.size() <= 1);
  CheckSafeText(ReadProcfsCard(root, "0000:0a:00.0").name);
}

}  // namespace capsd
