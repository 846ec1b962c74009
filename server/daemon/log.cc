#include "server/daemon/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"

namespace capsd {
namespace {

// In the order of LogLevel.
constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                 spdlog::level::warn, spdlog::level::err};

// The syslog priority, which the journal reads from a prefix such as "<4>".
class Priority : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& record, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    constexpr char kByLevel[] = "7764322";
    out.push_back(kByLevel[record.level]);
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<Priority>();
  }
};

spdlog::logger& Logger() {
  static spdlog::logger logger("capsd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

// The variable is inherited, so it counts only if it names the stream that is still stderr.
bool StderrIsJournal(const Environment& environment) {
  struct stat info {};
  return ::fstat(STDERR_FILENO, &info) == 0 &&
         environment.Get("JOURNAL_STREAM") == Cat(info.st_dev, ':', info.st_ino);
}

}  // namespace

void StartLog(const Environment& environment) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<Priority>('*');
  formatter->set_pattern(StderrIsJournal(environment) ? "<%*>%v" : "%Y-%m-%d %H:%M:%S.%e %l: %v");
  Logger().set_formatter(std::move(formatter));
}

void SetLogLevel(LogLevel level) { Logger().set_level(kLevels[static_cast<size_t>(level)]); }

void Log(LogLevel level, std::string_view message) {
  for (const std::string_view line : Words(message, "\n")) {
    const std::string text = Printable(line);
    Logger().log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(text));
  }
}

}  // namespace capsd
