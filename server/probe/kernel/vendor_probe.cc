#include "server/probe/kernel/vendor_probe.h"

#include <algorithm>
#include <chrono>

#include "server/probe/kernel/pci.h"

namespace capsd {

void RunVendorProbe(Vendor vendor, VendorProbe& probe, const BackendOptions& options,
                    const Report& report) {
  const auto start = std::chrono::steady_clock::now();
  const auto send = [&](VendorReport findings) {
    const auto elapsed = std::chrono::steady_clock::now() - start;
    findings.backend.name = Info(vendor).runtime;
    findings.backend.probe_ms = static_cast<uint32_t>(elapsed / std::chrono::milliseconds(1));
    for (Device& device : findings.devices) device.vendor = vendor;
    if (!options.as_seen) {
      std::stable_sort(
          findings.devices.begin(), findings.devices.end(),
          [](const Device& a, const Device& b) { return PciLess(a.pci_address, b.pci_address); });
    }
    report({.devices = std::move(findings.devices), .backends = {std::move(findings.backend)}});
  };

  if (options.as_seen) return send(probe.ListAsSeen());
  VendorReport first = probe.ListFromKernel();
  first.backend.state = BackendState::kProbing;
  send(std::move(first));
  send(probe.AskRuntime());
}

}  // namespace capsd
