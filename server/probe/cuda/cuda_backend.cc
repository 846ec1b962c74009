#include "server/probe/cuda/cuda_backend.h"

#include <algorithm>
#include <chrono>
#include <future>

#include "common/base/text.h"
#include "server/probe/cuda/cuda_api.h"
#include "server/probe/cuda/devices.h"
#include "server/probe/cuda/diagnosis.h"
#include "server/probe/kernel/vendor_probe.h"

namespace capsd {
namespace {

// After cuInit, which has by then woken every card. NVML needs some 20 ms for one that is awake.
constexpr std::chrono::seconds kNvmlGrace{8};

// Whether a card may have MIG instances beyond those that could be listed.
bool HidesInstances(const NvidiaCard& card) {
  if (card.nvml != nullptr && card.nvml->mig.enabled) return !card.nvml->mig.complete;
  return !card.cuda.empty() && card.cuda[0]->partition == true;
}

// A library that does not match the kernel module says nothing of what the node supports.
bool Mismatched(const NvidiaSources& sources) {
  const DriverLibraryState& cuda = sources.cuda.library;
  return cuda.RefusedWith(cuda::kDriverMismatch) || cuda.RefusedWith(cuda::kCompatNotSupported) ||
         (!cuda.works() && sources.nvml.library.RefusedWith(nvml::kDriverMismatch));
}

class CudaProbe final : public VendorProbe {
 public:
  explicit CudaProbe(const Root& root) : root_(root), sources_{.kernel = ReadNvidiaKernel(root)} {}

  VendorReport ListFromKernel() override {
    const NvidiaKernel& kernel = sources_.kernel;
    VendorReport report = {.backend = {.driver_version = kernel.driver_version,
                                       .kernel_listed = kernel.complete && !kernel.has_mig}};
    for (const PciGpu& card : kernel.cards) report.devices.push_back(DeviceOf(card));
    return report;
  }

  VendorReport AskRuntime() override {
    AskLibraries();
    NvidiaCards joined = JoinCards(sources_);
    std::vector<NvidiaCard>& cards = joined.cards;
    if (!nvml_.MigUnchanged(sources_.nvml) ||
        std::any_of(cards.begin(), cards.end(), DisagreeOnMig)) {
      return MigChanged();
    }
    for (NvidiaCard& card : cards) {
      if (!card.minor()) card.procfs = ReadProcfsCard(root_, card.address());
    }

    VendorReport report = {.backend = DiagnoseBackend(root_, sources_, joined),
                           .devices = NvidiaDevices(root_, sources_, joined)};
    Backend& backend = report.backend;
    backend.driver_version = sources_.kernel.driver_version.empty()
                                 ? sources_.nvml.driver_version
                                 : sources_.kernel.driver_version;
    backend.runtime_version = CudaVersion();
    backend.runtime_found = CudaFound(sources_.cuda.library);
    backend.kernel_listed = sources_.kernel.complete && !joined.other_bus;
    const bool none_answered = !sources_.cuda.library.works() && !sources_.nvml.library.works();
    if (std::any_of(cards.begin(), cards.end(), HidesInstances) ||
        (sources_.kernel.has_mig && none_answered)) {
      if (backend.state != BackendState::kDenied) backend.state = BackendState::kFailed;
      backend.kernel_listed = false;
      backend.detail = Cat("MIG is on, but not every instance could be listed; ",
                           backend.detail.empty() ? "see 'nvidia-smi -L'" : backend.detail);
    }
    return report;
  }

  VendorReport ListAsSeen() override {
    CudaListing listing = AskCuda(/*look_further=*/false);
    const DriverLibraryState& cuda = listing.library;
    Backend backend = {.state = BackendState::kOk,
                       .driver_version = sources_.kernel.driver_version,
                       .runtime_version = listing.version,
                       .runtime_found = CudaFound(cuda)};
    // A mask that names a GPU twice is an invalid device, and leaves the process with none.
    if (cuda.RefusedWith(cuda::kNoDevice) || cuda.RefusedWith(cuda::kInvalidDevice)) {
      backend.state = BackendState::kAbsent;
      backend.detail = "CUDA lists no GPU for this process";
    } else if (!cuda.works()) {
      const bool missing = cuda.outcome == DriverLibraryState::kMissing;
      backend.state = missing ? BackendState::kAbsent : BackendState::kFailed;
      backend.detail = ExplainCuda(root_, sources_.kernel, cuda);
    }
    return {.backend = std::move(backend), .devices = std::move(listing.devices)};
  }

 private:
  void AskLibraries() {
    // The two are separate clients of the driver, so NVML's time can hide behind cuInit's.
    nvml_listing_ =
        std::async(std::launch::async | std::launch::deferred, [this] { return nvml_.List(); });
    sources_.cuda = AskCuda(/*look_further=*/true);
    // NVML can block for good on one lost card, which must not cost the cards that CUDA has.
    if (sources_.cuda.library.works() &&
        nvml_listing_.wait_for(kNvmlGrace) == std::future_status::timeout) {
      sources_.nvml.library = {.outcome = DriverLibraryState::kBroken,
                               .problem = "NVML does not answer; see whether nvidia-smi hangs too"};
    } else {
      sources_.nvml = nvml_listing_.get();
    }
  }

  // Neither layout is served, since what was read may be part of each.
  VendorReport MigChanged() {
    VendorReport report = ListFromKernel();
    report.backend.state = BackendState::kFailed;
    report.backend.kernel_listed = false;
    report.backend.detail = "the MIG layout changed during the probe; probe again";
    report.backend.runtime_found = CudaFound(sources_.cuda.library);
    return report;
  }

  std::string CudaVersion() const {
    if (Mismatched(sources_)) return "";
    if (!sources_.cuda.version.empty()) return sources_.cuda.version;
    return sources_.nvml.library.works() ? nvml_.CudaVersion() : "";
  }

  const Root& root_;
  NvidiaSources sources_;
  Nvml nvml_;
  std::future<NvmlListing> nvml_listing_;
};

}  // namespace

void ProbeCuda(const BackendOptions& options, const Report& report) {
  // Never destroyed, since its thread may still be inside NVML.
  static CudaProbe probe(options.root);
  RunVendorProbe(Vendor::kNvidia, probe, options, report);
}

}  // namespace capsd
