// Devices as rows of a table.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/table.h"
#include "common/model/snapshot.h"

namespace capsd::cli {

// Devices that differ only in their identity and their place in the machine.
struct AlikeDevices {
  const Device* first = nullptr;
  std::vector<uint32_t> indices;
};

std::vector<AlikeDevices> GroupAlike(const std::vector<Device>& devices);

// "0-7", or "0, 2, 4, ... (32)" where the whole list would not fit in a column.
std::string IndexLabel(const std::vector<uint32_t>& indices);

// Single cells; "?" stands for unknown.
std::string NameCell(const Device& device);
std::string ArchCell(const Device& device);
std::string SizeCell(std::optional<uint64_t> bytes);
std::string CountCell(std::optional<uint32_t> count);

// "MIG 3g.40gb", "integrated", "2 tiles": what sets it apart from a whole discrete card.
std::string KindCell(const Device& device);

// "8 x NVIDIA H100 80GB HBM3, sm_90; 1 x ...", or that there is no GPU, or that nobody knows.
std::string SummarizeDevices(const Snapshot& snapshot);

}  // namespace capsd::cli
