#include "server/probe/cuda/driver_library.h"

#include <cerrno>

#include "common/base/text.h"

namespace capsd {

void DriverLibraryState::Break(std::string_view how) {
  outcome = kBroken;
  problem = Cat(path, ' ', how);
}

void DriverLibraryState::Refuse(int error) {
  outcome = kRefused;
  code = error;
}

std::optional<SharedLibrary> OpenDriverLibrary(std::string_view soname, bool look_further,
                                               DriverLibraryState& state) {
  auto library = SharedLibrary::Open({std::string(soname)});
  const auto missing = [&] { return !library && library.error().system_error == ENOENT; };
  // A copy that the loader finds is the one that jobs get, even if it is broken.
  if (look_further && missing()) {
    library = SharedLibrary::Open(
        {Cat(kWslLibraryDirectory, '/', soname), Cat("/usr/local/nvidia/lib64/", soname)});
  }
  if (library) {
    state = {.outcome = DriverLibraryState::kWorks, .path = library->Path()};
    return *library;
  }
  if (!missing()) {
    state = {.outcome = DriverLibraryState::kBroken, .problem = library.error().message};
  }
  return std::nullopt;
}

std::string FormatCudaVersion(int packed) {
  if (packed < 1000 || packed >= 1'000'000) return "";
  return Cat(packed / 1000, '.', packed % 1000 / 10);
}

std::optional<Architecture> ArchitectureOfCapability(int major, int minor) {
  if (major < 1 || major > 99 || minor < 0 || minor > 9) return std::nullopt;
  return NvidiaArch{static_cast<uint32_t>(major), static_cast<uint32_t>(minor)};
}

std::string MigProfileOf(std::string_view name) {
  const std::vector<std::string_view> words = Words(name);
  if (words.size() < 2 || words[words.size() - 2] != "MIG") return "";
  return std::string(words.back());
}

}  // namespace capsd
