// The gRPC measurements. Each prints one number a line.
//
//   bench-rpc serve      REQUIREMENT DAEMON SOCKET       the bare service, with DAEMON's replies
//   bench-rpc latency    REQUIREMENT CALL COUNT SOCKET...     each one's median, in nanoseconds
//   bench-rpc throughput REQUIREMENT CALL MILLISECONDS SOCKET...   each one's calls a second
//   bench-rpc start      REQUIREMENT SOCKET PROGRAM...   nanoseconds from its start to a yes
//
// CALL is GetSnapshot, Check, or NewCheck: a Check that no earlier request was the same as.
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <latch>
#include <thread>

#include "capsd/v1/capsd.pb.h"
#include "common/base/text.h"
#include "common/os/unique_fd.h"
#include "tests/bench/bare_service.h"

namespace capsd::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;
using namespace std::chrono_literals;

constexpr char kCheck[] = "/capsd.v1.CapabilityService/Check";
constexpr char kGetSnapshot[] = "/capsd.v1.CapabilityService/GetSnapshot";
constexpr int kClients = 64;

[[noreturn]] void Fail(const std::string& what) {
  std::fprintf(stderr, "bench-rpc: %s\n", what.c_str());
  _exit(1);
}

void Print(int64_t number) { std::puts(Cat(number).c_str()); }

// A connection of its own. It leaves replies as bytes, so that only the server's work differs.
class Client {
 public:
  Client(const std::string& socket, const std::string& call, const std::string& requirement)
      : stub_(Connect(socket)),
        method_(call == "GetSnapshot" ? kGetSnapshot : kCheck),
        vary_(call == "NewCheck") {
    if (method_ == kCheck) request_.set_requirement(requirement);
  }

  // In a container, some of the node's GPUs may be another's.
  void AskOfAnyDevice() { request_.set_at_least(1); }

  std::string Ask() {
    static std::atomic<uint64_t> serial = 0;
    if (vary_) {
      request_.mutable_job()->set_whole_node(true);
      (*request_.mutable_job()->mutable_environment())["SERIAL"] = Cat(getpid(), '.', ++serial);
    }
    const grpc::Slice request(request_.SerializeAsString());
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + 90s);
    grpc::ByteBuffer reply;
    grpc::Status status;
    void* tag = nullptr;
    bool ok = false;
    const Clock::time_point start = Clock::now();
    const auto call = stub_.PrepareUnaryCall(&context, method_, {&request, 1}, &queue_);
    call->StartCall();
    call->Finish(&reply, &status, this);
    queue_.Next(&tag, &ok);
    latency_ = Clock::now() - start;
    grpc::Slice bytes;
    if (!status.ok() || !reply.DumpToSingleSlice(&bytes).ok()) Fail(status.error_message());
    return {bytes.begin(), bytes.end()};
  }

  // A reply that differs from the last right one is parsed and judged.
  void AskAndVerify() {
    std::string reply = Ask();
    if (!right_.empty() && reply == right_) return;
    if (!IsRight(reply)) Fail(Cat("a wrong answer to ", method_));
    right_ = std::move(reply);
  }

  bool IsRight(const std::string& reply) const {
    v1::CheckResponse answer;
    v1::Snapshot snapshot;
    if (method_ == kCheck)
      return answer.ParseFromString(reply) && answer.verdict() == v1::VERDICT_YES;
    return snapshot.ParseFromString(reply) && snapshot.devices_size() > 0;
  }

  std::chrono::nanoseconds latency() const { return latency_; }

 private:
  static std::shared_ptr<grpc::Channel> Connect(const std::string& socket) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel("unix:" + socket, grpc::InsecureChannelCredentials(),
                                     arguments);
  }

  grpc::GenericStub stub_;
  grpc::CompletionQueue queue_;
  const std::string method_;
  const bool vary_;
  v1::CheckRequest request_;
  std::string right_;
  std::chrono::nanoseconds latency_{};
};

void Latency(const std::string& requirement, const std::string& call, uint64_t count,
             const Words& sockets) {
  constexpr uint64_t kCallsInATurn = 20;
  std::vector<std::unique_ptr<Client>> clients;
  for (const std::string& socket : sockets) {
    clients.emplace_back(std::make_unique<Client>(socket, call, requirement))->AskAndVerify();
  }
  std::vector<std::vector<int64_t>> samples(clients.size());
  for (uint64_t done = 0; done < count; done += kCallsInATurn) {
    for (size_t i = 0; i < clients.size() * kCallsInATurn; ++i) {
      Client& client = *clients[i / kCallsInATurn];
      client.AskAndVerify();
      samples[i / kCallsInATurn].push_back(client.latency().count());
    }
  }
  for (std::vector<int64_t>& times : samples) {
    std::sort(times.begin(), times.end());
    Print(times[times.size() / 2]);
  }
}

void Throughput(const std::string& requirement, const std::string& call,
                std::chrono::milliseconds duration, const std::string& socket) {
  std::latch connected(kClients + 1);
  std::atomic<int64_t> calls = 0;
  std::vector<std::jthread> threads;
  threads.reserve(kClients);
  for (int i = 0; i < kClients; ++i) {
    threads.emplace_back([&](const std::stop_token& stop) {
      Client client(socket, call, requirement);
      client.AskAndVerify();
      connected.arrive_and_wait();
      for (; !stop.stop_requested(); ++calls) client.AskAndVerify();
    });
  }
  connected.arrive_and_wait();
  const Clock::time_point start = Clock::now();
  const int64_t before = calls;
  while (calls == before || Clock::now() - start < duration) std::this_thread::sleep_for(10ms);
  Print((calls - before) * 1s / std::chrono::nanoseconds(Clock::now() - start));
  for (std::jthread& thread : threads) thread.request_stop();
}

bool Accepts(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

void Start(const std::string& requirement, const std::string& socket, char** command) {
  Client client(socket, "Check", requirement);
  client.AskOfAnyDevice();
  const Clock::time_point start = Clock::now();
  pid_t daemon = 0;
  if (posix_spawn(&daemon, command[0], nullptr, nullptr, command, environ) != 0) Fail("no daemon");
  // gRPC would back off for a second after a refusal, so it connects only once that will work.
  bool serving = false;
  bool answered = false;
  while (!answered && Clock::now() - start < 90s) {
    serving = serving || Accepts(socket);
    answered = serving && client.IsRight(client.Ask());
    if (!answered) std::this_thread::sleep_for(500us);
  }
  const std::chrono::nanoseconds elapsed = Clock::now() - start;
  kill(daemon, SIGTERM);
  waitpid(daemon, nullptr, 0);
  if (!answered) Fail("the daemon never said yes");
  Print(elapsed.count());
}

void Main(int argc, char** argv) {
  if (argc < 5) Fail("too few arguments");
  const std::string mode = argv[1];
  const std::string requirement = argv[2];
  const uint64_t amount = ParseUint(argv[4]).value_or(1);
  const Words sockets(argv + 5, argv + argc);
  if (mode == "serve") {
    const std::map<std::string, std::string> replies = {
        {kCheck, Client(argv[3], "Check", requirement).Ask()},
        {kGetSnapshot, Client(argv[3], "GetSnapshot", requirement).Ask()}};
    ServeBare(argv[4], replies);
    Fail("cannot listen");
  } else if (mode == "latency") {
    Latency(requirement, argv[3], amount, sockets);
  } else if (mode == "throughput") {
    for (const std::string& socket : sockets) {
      Throughput(requirement, argv[3], std::chrono::milliseconds(amount), socket);
    }
  } else if (mode == "start") {
    Start(requirement, argv[3], argv + 4);
  } else {
    Fail("unknown mode");
  }
}

}  // namespace
}  // namespace capsd::bench

int main(int argc, char** argv) { capsd::bench::Main(argc, argv); }
