#include "client/local/watch.h"

#include <sys/stat.h>

#include <chrono>
#include <cstring>
#include <utility>

#include "common/base/text.h"
#include "common/os/file.h"

namespace capsd {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1000 * kMillisecond;
constexpr uint32_t kUnrationedChecks = 16;
constexpr int64_t kRestPerCost = 1000;

// The clock that files are dated by.
int64_t NowNs() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

// All zeros for a path that leads nowhere.
struct FileState {
  dev_t device = 0;
  ino_t inode = 0;
  off_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  bool operator==(const FileState&) const = default;
};

FileState StateOf(const std::string& path) {
  struct stat info;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  if (::stat(path.c_str(), &info) != 0) return {};
  return {info.st_dev, info.st_ino, info.st_size, Nanoseconds(info.st_mtim),
          Nanoseconds(info.st_ctim)};
}

}  // namespace

VariablesCopy::VariablesCopy(const char* const* entries) {
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    pointers_.push_back(*entries);
    if (runs_.empty() || runs_.back().start + runs_.back().text.size() + 1 != *entries) {
      runs_.push_back({*entries, *entries, 0});
      continue;
    }
    Run& run = runs_.back();
    run.text += '\0';
    run.last = run.text.size();
    run.text += *entries;
  }
}

bool VariablesCopy::Equals(const char* const* entries) const {
  if (entries == nullptr) return pointers_.empty();
  for (const char* pointer : pointers_) {
    if (*entries++ != pointer) return false;
  }
  if (*entries != nullptr) return false;
  // A string that was given to putenv can change in place.
  for (const Run& run : runs_) {
    if (std::memcmp(run.start, run.text.data(), run.last) != 0 ||
        std::strcmp(run.start + run.last, run.text.c_str() + run.last) != 0) {
      return false;
    }
  }
  return true;
}

struct Watch::Item {
  std::string name;
  std::function<bool()> holds;
  Item* next = nullptr;
};

Watch::Watch(const char* const* environment)
    : variables_(environment), start_ns_(NowNs()), end_ns_(start_ns_ + kSecond) {}

Watch::~Watch() {
  for (Item* item : items_) {
    while (item != nullptr) delete std::exchange(item, item->next);
  }
}

bool Watch::Has(std::string_view name, Checked checked) const {
  const Item* item = items_[static_cast<size_t>(checked)];
  while (item != nullptr && item->name != name) item = item->next;
  return item != nullptr;
}

void Watch::Add(std::string name, Checked checked, std::function<bool()> holds) {
  if (Has(name, checked)) return;
  std::atomic<Item*>& list = items_[static_cast<size_t>(checked)];
  auto* item = new Item{std::move(name), std::move(holds), list};
  while (!list.compare_exchange_weak(item->next, item)) {
  }
}

void Watch::AddFileOnce(const std::string& path, Checked checked) {
  const std::string name = "file " + path;
  if (!Has(name, Checked::kAlways) && !Has(name, checked)) AddFile(path, checked);
}

std::optional<uint64_t> Watch::AddFile(const std::string& path, Checked checked) {
  const FileState state = StateOf(path);
  // A file's times move in ticks, so a second change within the tick of the last would not show.
  // Times far ahead are a file server's with another clock.
  const int64_t tick = state.changed_ns % kSecond == 0 ? 2 * kSecond : 12 * kMillisecond;
  if (state.changed_ns > start_ns_ - tick && state.changed_ns < NowNs() + tick) EndAt(0);
  Add("file " + path, checked, [path, state] { return StateOf(path) == state; });
  if (state == FileState()) return std::nullopt;
  return state.modified_ns / kMillisecond;
}

void Watch::AddDirectory(const std::string& path, Checked checked) {
  if (!AddFile(path, checked)) return;
  const Result<std::vector<std::string>> names = ListDirectory(path);
  if (!names) return;
  for (const std::string& name : *names) AddFile(Cat(path, '/', name), Checked::kWhenAffordable);
}

void Watch::EndAt(uint64_t unix_ms) {
  int64_t end = end_ns_;
  while (unix_ms < static_cast<uint64_t>((end + kMillisecond - 1) / kMillisecond) &&
         !end_ns_.compare_exchange_weak(end, static_cast<int64_t>(unix_ms) * kMillisecond)) {
  }
}

bool Watch::AllHold(const std::atomic<Item*>& list) {
  for (const Item* item = list; item != nullptr; item = item->next) {
    if (!item->holds()) return false;
  }
  return true;
}

bool Watch::Holds(const char* const* environment) const {
  const int64_t now = NowNs();
  if (now < start_ns_ || now >= end_ns_ || !variables_.Equals(environment)) return false;
  if (!AllHold(items_[static_cast<size_t>(Checked::kAlways)])) return false;
  if (now < next_costly_check_ns_) return true;
  const int64_t begun = NowNs();
  if (!AllHold(items_[static_cast<size_t>(Checked::kWhenAffordable)])) return false;
  if (++costly_checks_ >= kUnrationedChecks) {
    next_costly_check_ns_ = begun + (NowNs() - begun) * kRestPerCost;
  }
  return true;
}

}  // namespace capsd
