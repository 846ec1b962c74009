// capsd: the daemon that knows what this node's GPUs can do.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "common/base/text.h"
#include "common/os/locations.h"
#include "server/daemon/daemon.h"
#include "server/daemon/log.h"
#include "server/daemon/settings.h"

namespace capsd {
namespace {

// Otherwise the lock file or a socket would take the number of stderr, and receive the log.
void OpenClosedStandardStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

// What a start would refuse, or else what was read.
Result<std::string> CheckFiles(const Options& options, const Environment& environment) {
  const auto config = LoadConfig(options, environment);
  if (!config) return config.error();
  if (!config->tls.address.empty()) {
    if (const Status tls = RpcServer::CheckTls(config->tls); !tls) return tls.error();
  }
  const auto recording = LoadRecording(options);
  if (!recording) return recording.error();
  const auto definitions = LoadDefinitions(environment, recording->get());
  if (!definitions) return definitions.error();

  const std::string file = ConfigFile(options, environment);
  const std::string directory = Printable(ConfigDirectory(environment));
  const size_t added = definitions->catalog->chips().size() - Catalog::BuiltIn().chips().size();
  const size_t gates = definitions->node_gates.size();
  return Cat(Printable(file),
             ::access(file.c_str(), F_OK) == 0 ? ": ok\n" : ": none, so defaults\n", directory,
             "/gates.d: ok, ", gates, gates == 1 ? " gate\n" : " gates\n",  //
             directory, "/catalog.d: ok, ", added, added == 1 ? " new chip\n" : " new chips\n");
}

int Run(const Options& options) {
  const Environment environment = Environment::Current();
  if (options.check_config) {
    const auto report = CheckFiles(options, environment);
    if (!report) {
      std::fputs(Cat("capsd: ", report.error().message, '\n').c_str(), stderr);
      return EXIT_FAILURE;
    }
    std::fputs(report->c_str(), stdout);
    return EXIT_SUCCESS;
  }
  StartLog(environment);
  const Status ended = RunDaemon(options, environment);
  if (!ended) Log(LogLevel::kError, ended.error().message);
  return ended ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace capsd

int main(int argc, char** argv) {
  capsd::OpenClosedStandardStreams();
  const auto parsed = capsd::ParseOptions(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return capsd::Run(std::get<capsd::Options>(parsed));
}
