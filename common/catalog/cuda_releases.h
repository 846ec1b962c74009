// Which NVIDIA driver a piece of GPU code needs, from data/cuda_releases.catalog.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace capsd {

// A version of CUDA or of PTX. Zero is older than any.
struct MajorMinor {
  uint32_t major = 0;
  uint32_t minor = 0;

  // The numbers that start `text`. Allocates nothing.
  static std::optional<MajorMinor> Parse(std::string_view text);
  std::string Text() const;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison.
  auto operator<=>(const MajorMinor&) const = default;
};

// Every version that these functions give is the CUDA version that a driver reports.

// The first that compiles this PTX. Nothing if it is newer than every listed release.
std::optional<MajorMinor> FirstCudaForPtx(MajorMinor ptx);
MajorMinor FirstCudaForZstd();
// The first that loads `target`'s cubins on a chip for which the general rules do not promise it.
std::optional<MajorMinor> FirstCudaToLoad(std::string_view target, std::string_view chip);
MajorMinor NewestCuda();

// "595" for 13.2. Empty if it is not listed.
std::string_view DriverForCuda(MajorMinor cuda);

}  // namespace capsd
