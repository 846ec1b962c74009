// Compiles each kernel's requirement once, then dispatches for each device.
//
//   cmake -S . -B build && cmake --build build
//   CAPSD_ASSUME=sm_90,sm_80 build/dispatch
#include <capsd/capsd.hpp>
#include <iostream>

int main() try {
  using capsd::client::Scope;
  const auto view = capsd::client::View::Open();
  view.Require("matrix_fp16");

  const auto fp8 = view.Compile("matrix_fp8_ocp");
  const auto bf16 = view.Compile("matrix_bf16");
  const auto devices = view.Devices();
  for (uint32_t ordinal = 0; ordinal < devices.size(); ++ordinal) {
    // Cheap enough to ask before every launch.
    const char* kernel = "fp16";
    if (bf16.Passes(Scope::Device(ordinal))) kernel = "bf16";
    if (fp8.Passes(Scope::Device(ordinal))) kernel = "fp8";
    const char* arch = devices[ordinal].arch;
    std::cout << "device " << ordinal << " (" << (arch != nullptr ? arch : "unknown")
              << "): " << kernel << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
