#include "server/daemon/summary.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"

namespace capsd {
namespace {

// "8 x NVIDIA H200, sm_90" for each kind of device, of one vendor or of all.
std::vector<std::string> CountDevices(const Snapshot& snapshot, std::optional<Vendor> vendor) {
  std::map<std::string, size_t> counts;
  for (const Device& device : snapshot.devices) {
    if (vendor && device.vendor != *vendor) continue;
    ++counts[Cat(Describe(device), device.usable == false ? ", not usable" : "")];
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(Cat(count, " x ", kind));
  return kinds;
}

std::vector<Backend> Parts(const Snapshot& snapshot) {
  std::vector<Backend> parts = snapshot.backends;
  if (snapshot.library_scan) parts.push_back(*snapshot.library_scan);
  return parts;
}

std::vector<LogRecord> DescribeParts(const Snapshot& snapshot) {
  std::vector<LogRecord> records;
  for (const Backend& part : Parts(snapshot)) {
    if (part.state == BackendState::kProbing) continue;
    const std::optional<Vendor> vendor = VendorOfRuntime(part.name);
    std::vector<std::string> words = {Cat(part.name, ": ", Name(part.state))};
    if (vendor) {
      for (std::string& kind : CountDevices(snapshot, vendor)) words.push_back(std::move(kind));
    } else {
      words.push_back(Cat(snapshot.libraries.size(), " found"));
    }
    if (!part.driver_version.empty()) words.push_back("driver " + part.driver_version);
    if (!part.detail.empty()) words.push_back(part.detail);
    records.push_back(
        {Looked(part.state) ? LogLevel::kInfo : LogLevel::kWarning, Join(words, "; ")});

    for (const Device& device : snapshot.devices) {
      if (device.vendor != vendor || device.usable != false || device.detail == part.detail)
        continue;
      records.push_back(
          {LogLevel::kWarning, Cat(part.name, ": ", device.pci_address, ": ", device.detail)});
    }
  }
  return records;
}

}  // namespace

std::string StatusLine(const Snapshot& snapshot) {
  std::vector<std::string> words = CountDevices(snapshot, std::nullopt);
  const bool all_looked = std::all_of(snapshot.backends.begin(), snapshot.backends.end(),
                                      [](const Backend& part) { return Looked(part.state); });
  if (words.empty() && all_looked) words.emplace_back("no GPU");
  for (const Backend& part : Parts(snapshot)) {
    if (!Looked(part.state)) words.push_back(Cat(part.name, ": ", Name(part.state)));
  }
  if (!snapshot.config_error.empty()) {
    words.push_back(Cat("reload refused: ", Split(snapshot.config_error, '\n').front()));
  }
  // The manager drops a message of more than a page.
  constexpr size_t kLongest = 1000;
  const std::string line =
      Cat(snapshot.recording == true ? "a recording: " : "", Join(words, "; "));
  return Printable(line.substr(0, kLongest));
}

std::vector<LogRecord> DescribeNews(const Snapshot& before, const Snapshot& after) {
  const std::vector<LogRecord> old = DescribeParts(before);
  std::vector<LogRecord> records = DescribeParts(after);
  std::erase_if(records, [&](const LogRecord& record) {
    return std::any_of(old.begin(), old.end(),
                       [&](const LogRecord& said) { return said.text == record.text; });
  });
  return records;
}

}  // namespace capsd
