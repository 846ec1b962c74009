// What NVML says: all that CUDA cannot (device files, links, every MIG instance), and the basic
// facts for when CUDA is missing or will not start.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/device.h"
#include "server/probe/cuda/driver_library.h"
#include "server/probe/cuda/nvml_api.h"

namespace capsd {

struct MigLayout {
  std::optional<bool> enabled;
  std::vector<Device> instances;
  bool complete = true;  // False if NVML failed on an instance that may exist.
  bool operator==(const MigLayout&) const = default;
};

struct NvmlGpu {
  nvml::Handle handle = nullptr;
  nvml::Code error = nvml::kSuccess;  // Why it cannot be reached. It may then have no identity.
  Device device;
  std::optional<uint32_t> minor;
  MigLayout mig;
};

struct NvmlListing {
  DriverLibraryState library;
  std::string driver_version;
  std::vector<NvmlGpu> gpus;
};

class Nvml {
 public:
  // Loads the library and starts it. Call it once.
  NvmlListing List();

  // Whether each GPU of `listing`, which List returned, still has the same MIG instances.
  bool MigUnchanged(const NvmlListing& listing) const;

  // The newest CUDA that the driver supports; empty if NVML cannot say.
  std::string CudaVersion() const;

 private:
  nvml::Api api_ = {};
};

}  // namespace capsd
