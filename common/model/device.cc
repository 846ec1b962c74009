#include "common/model/device.h"

#include "common/base/text.h"

namespace capsd {

std::string Describe(const Device& device) {
  const std::string name =
      device.name.empty() ? Cat(Info(device.vendor).title, " GPU") : Printable(device.name);
  return Cat(name, ", ", device.arch ? Name(*device.arch) : "unknown architecture");
}

std::string FormatIndices(const std::vector<uint32_t>& indices) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    runs.push_back(first == last ? Cat(indices[first]) : Cat(indices[first], '-', indices[last]));
  }
  return Join(runs, ", ");
}

}  // namespace capsd
