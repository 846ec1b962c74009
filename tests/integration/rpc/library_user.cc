// Uses every part of the installed libcapsd_grpc, against a daemon that replays hopper-8gpu.
// Its argument is the address of a socket that accepts connections and never answers.
#include <capsd/grpc_client.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

using capsd::client::Daemon;
using capsd::client::NodeSnapshot;
using capsd::client::Scope;
using capsd::client::Verdict;

#define EXPECT(condition) Expect(static_cast<bool>(condition), #condition)

void Expect(bool holds, const char* text) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", text);
  std::exit(1);
}

bool Throws(int32_t kind, const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const capsd::client::Error& error) {
    std::puts(error.what());
    return error.kind() == kind && std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

void Queries(const Daemon& daemon) {
  const NodeSnapshot snapshot = daemon.GetSnapshot();
  EXPECT(snapshot.devices().size() == 8);
  EXPECT(snapshot.devices()[7].arch == std::string("sm_90"));
  EXPECT(snapshot.json().find("\"format_version\":1") != std::string::npos);
  EXPECT(daemon.Check("tma").source_kind == "daemon");
  EXPECT(daemon.Check("tcgen05").verdict == Verdict::kNo);

  // The test sets CUDA_VISIBLE_DEVICES to two of them.
  EXPECT(daemon.Check("tma", Scope::AtLeast(2)));
  EXPECT(!daemon.Check("tma", Scope::AtLeast(3)));
  EXPECT(Daemon::Open({"node=on"}).Check("tma", Scope::AtLeast(8)));

  const char* requirement = "package(\"triton\") >= 3";
  EXPECT(daemon.Check(requirement).verdict == Verdict::kUnknown);
  EXPECT(daemon.Check(requirement, {}, {{CAPSD_FACT_PACKAGE, CAPSD_YES, "Triton", "", "3.1", ""}}));

  std::atomic<int> right = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 50; ++i) right += daemon.Check("wgmma") ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT(right == 400);
}

void Changes(const Daemon& daemon) {
  uint64_t refreshed = 0;
  daemon.Watch([&](const NodeSnapshot& snapshot) {
    if (refreshed != 0) return snapshot.generation() < refreshed;
    refreshed = daemon.Refresh().generation();
    EXPECT(refreshed > snapshot.generation());
    return true;
  });
  int seen = 0;
  daemon.Watch([&](const NodeSnapshot&) { return ++seen > 0; }, std::chrono::milliseconds(0));
  EXPECT(seen == 1);
  EXPECT(Throws(99, "mine", [&] {
    daemon.Watch([](const NodeSnapshot&) -> bool { throw capsd::client::Error(99, "mine"); });
  }));
}

void Errors(const Daemon& daemon, const std::string& silent_address) {
  EXPECT(Throws(CAPSD_ERROR_REQUIREMENT, "did you mean 'tma'", [&] { daemon.Check("tmaa"); }));
  EXPECT(Throws(CAPSD_ERROR_ARGUMENT, "scope", [&] { daemon.Check("tma", Scope::AtLeast(0)); }));
  EXPECT(Throws(CAPSD_ERROR_ARGUMENT, "'address'", [] { Daemon::Open({"adress=unix:x"}); }));
  EXPECT(Throws(CAPSD_ERROR_ARGUMENT, "above zero", [] { Daemon::Open({"timeout_ms=0"}); }));
  EXPECT(Throws(CAPSD_GRPC_ERROR_UNAVAILABLE, "No such file",
                [&] { Daemon::Open({"address=" + silent_address + ".gone"}).GetSnapshot(); }));
  EXPECT(Throws(CAPSD_GRPC_ERROR_LIMIT, "1048576", [&] {
    const std::string value(2 << 20, 'x');
    daemon.Check("tma", {}, {{CAPSD_FACT_ENV, CAPSD_YES, "X", "", value.c_str(), ""}});
  }));
  const std::string directory = std::getenv("CAPSD_RUNTIME_DIR");
  EXPECT(Throws(CAPSD_GRPC_ERROR_DENIED, "admin.sock",
                [&] { Daemon::Open({"address=unix:" + directory + "/capsd.sock"}).Refresh(); }));

  const Daemon silent =
      Daemon::Open({"address=" + silent_address, "timeout_ms=50", "refresh_timeout_ms=60"});
  EXPECT(Throws(CAPSD_GRPC_ERROR_DEADLINE, "50 ms", [&] { silent.GetSnapshot(); }));
  EXPECT(Throws(CAPSD_GRPC_ERROR_DEADLINE, "50 ms", [&] { silent.Check("tma"); }));
  EXPECT(Throws(CAPSD_GRPC_ERROR_DEADLINE, "60 ms", [&] { silent.Refresh(); }));
  EXPECT(Throws(CAPSD_GRPC_ERROR_DEADLINE, "50 ms",
                [&] { silent.Watch([](const NodeSnapshot&) { return true; }); }));

  EXPECT(capsd_grpc_get_snapshot(nullptr, nullptr) == nullptr);
  capsd_grpc_free(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const Daemon daemon = Daemon::Open({"timeout_ms=90000"});
  Queries(daemon);
  Changes(daemon);
  Errors(daemon, argv[1]);
}
