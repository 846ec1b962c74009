#include "server/daemon/options.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "common/base/text.h"
#include "server/daemon/config.h"

namespace capsd {
namespace {

constexpr int kBadUsage = 2;

constexpr char kDescription[] =
    "Probes this node's NVIDIA, AMD and Intel GPUs once, and again when they change. It answers\n"
    "over gRPC and publishes snapshot.json, so that no job starts a driver just to ask.\n"
    "It stays in the foreground and logs to stderr.\n";

constexpr char kFooter[] = R"(Files:
  Runtime directory: CAPSD_RUNTIME_DIR, else /run/capsd, else $XDG_RUNTIME_DIR/capsd
    capsd.sock (anyone may query), admin.sock (owner only: Refresh), snapshot.json
  Config directory: CAPSD_CONFIG_DIR, else /etc/capsd
    capsd.conf, gates.d/*.gates, catalog.d/*.catalog; all are optional

Signals:
  SIGHUP            read the config directory again, and probe again
  SIGTERM, SIGINT   remove the sockets and snapshot.json, and stop

Exit status: 0 after a clean stop, 1 if it cannot run or a file is bad, 2 for a bad option.
Ask it with capsctl: capsctl check 'tma and memory >= 40GiB')";

}  // namespace

std::variant<Options, int> ParseOptions(int argc, const char* const* argv) {
  Options options;
  CLI::App app(kDescription, "capsd");
  app.footer(kFooter);
  app.set_version_flag("--version", "capsd " CAPSD_VERSION, "Print the version and exit");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return Cat("capsd: ", Printable(error.what()), "\nTry 'capsd --help'.\n");
  });
  const auto add_path = [&](const char* flag, std::optional<std::string>& path, const char* help) {
    const auto set = [flag, &path](const std::string& value) {
      if (value.empty()) throw CLI::ValidationError(flag, "the path is empty");
      path = value;
    };
    return app.add_option_function<std::string>(flag, set, help);
  };
  const auto set_timeout = [&](const std::string& value) {
    const auto timeout = ParseProbeTimeout(value);
    if (!timeout) throw CLI::ValidationError("--probe-timeout", timeout.error().message);
    options.probe_timeout = *timeout;
  };

  add_path("--runtime-dir", options.runtime_directory, "Put the sockets and snapshot.json here")
      ->type_name("DIR");
  add_path("--config", options.config_file, "Read this instead of capsd.conf")->type_name("FILE");
  app.add_flag_callback(
      "--check-config", [&] { options.check_config = true; },
      "Check the config, gates and catalog files, and exit");
  app.add_option_function<std::string>("--probe-timeout", set_timeout,
                                       "Give up on a probe after this long (default 30)")
      ->type_name("SECONDS");
  CLI::Option* root =
      add_path("--root", options.root, "Read sys/, proc/, dev/ and library versions below DIR")
          ->type_name("DIR");
  add_path("--replay", options.replay_file, "Serve a recording (capsctl show --json); never probe")
      ->type_name("FILE")
      ->excludes(root);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kBadUsage;
  }
  return options;
}

}  // namespace capsd
