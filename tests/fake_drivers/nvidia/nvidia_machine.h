// The "nvidia" section of a machine description, with its defaults filled in.
// tests/machines/README.md lists the keys.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tests/fake_drivers/support/spec.h"

namespace capsd::fake {

// Empty if the kernel module is not loaded.
std::string NvidiaDriverVersion(const Spec& section);

// Whether the nvidia module drives this card.
bool DrivenByNvidia(const Spec& section, const Spec& gpu);

// The cards that the module drives, as one library sees them: each with its `library` patch
// ("cuda" or "nvml") merged in.
std::vector<Spec> NvidiaGpus(const Spec& section, std::string_view library);

int MinorOf(const Spec& gpu);
std::string UuidOf(const Spec& gpu);  // "GPU-...".
std::string NameOf(const Spec& gpu);

// A card's MIG instances, each a whole entry: the card's, with the instance's own "name", "uuid",
// "slot", "gi", "ci", "memory" and "sms".
std::vector<Spec> InstancesOf(const Spec& gpu);

// Text that fills the buffer gets no NUL.
void CopyText(std::string_view text, char* buffer, size_t size);

// With a domain of `domain_digits`, and in capitals, as both libraries print it.
std::string DriverAddress(const Spec& gpu, size_t domain_digits);

}  // namespace capsd::fake
