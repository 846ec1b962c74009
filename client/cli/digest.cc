#include "client/cli/digest.h"

#include <algorithm>
#include <ctime>

#include "client/cli/device_table.h"

namespace capsd::cli {
namespace {

std::string LocalTime() {
  const std::time_t now = std::time(nullptr);
  std::tm parts = {};
  char text[32];
  return {text, std::strftime(text, sizeof text, "%F %T", localtime_r(&now, &parts))};
}

std::string DescribeBackend(const Backend& backend) {
  std::string text(Name(backend.state));
  if (!backend.driver_version.empty()) text += Cat(", driver ", backend.driver_version);
  if (!backend.runtime_version.empty()) text += Cat(", runtime ", backend.runtime_version);
  return backend.detail.empty() ? text : Cat(text, ": ", backend.detail);
}

bool IsNews(const Backend& backend, const Snapshot* before) {
  if (before == nullptr) return !Looked(backend.state);
  return std::none_of(before->backends.begin(), before->backends.end(), [&](const Backend& old) {
    return old.name == backend.name && DescribeBackend(old) == DescribeBackend(backend);
  });
}

void AddLibraries(Table& table, const Snapshot& in, const Snapshot& not_in, std::string_view word) {
  for (const Library& library : in.libraries) {
    const auto same = [&](const Library& other) {
      return other.path == library.path && other.version == library.version;
    };
    if (std::none_of(not_in.libraries.begin(), not_in.libraries.end(), same)) {
      table.Add({library.name, Cat(library.version, ' ', word, ' ', library.path)});
    }
  }
}

}  // namespace

void PrintDigest(Console& console, const Snapshot& snapshot, const Snapshot* before) {
  console.PrintLine(Cat(console.Paint(LocalTime(), Style::kDim), "  generation ",
                        snapshot.generation.value_or(0), ": ", SummarizeDevices(snapshot)));
  Table news;
  for (const Backend& backend : snapshot.backends) {
    if (!IsNews(backend, before)) continue;
    const Style style = Looked(backend.state) ? Style::kPlain : Style::kYellow;
    news.Add({backend.name, {DescribeBackend(backend), style}});
  }
  if (before != nullptr) {
    AddLibraries(news, *before, snapshot, "left");
    AddLibraries(news, snapshot, *before, "found at");
    if (before->gates != snapshot.gates) news.Add({"gates", "changed"});
    if (before->catalog_revision != snapshot.catalog_revision) news.Add({"catalog", "changed"});
  }
  if (!snapshot.config_error.empty()) {
    news.Add({"config", {Cat("refused: ", Split(snapshot.config_error, '\n')[0]), Style::kRed}});
  }
  news.Print(console, 2);
}

}  // namespace capsd::cli
