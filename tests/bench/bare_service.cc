#include "tests/bench/bare_service.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <vector>

namespace capsd::bench {
namespace {

using Replies = std::map<std::string, grpc::Slice>;

struct Exchange {
  enum class Step : uint8_t { kAccept, kRead, kFinish };

  Step step = Step::kAccept;
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer request;
};

// The completion-queue interface is gRPC's fastest: no thread hands a call to another.
void Serve(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
           const Replies& replies) {
  const auto accept = [&] {
    auto* call = new Exchange;
    service.RequestCall(&call->context, &call->stream, &queue, &queue, call);
  };
  for (int i = 0; i < 64; ++i) accept();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) {
    auto* call = static_cast<Exchange*>(tag);
    if (!ok || call->step == Exchange::Step::kFinish) {
      delete call;
      accept();
    } else if (call->step == Exchange::Step::kAccept) {
      call->step = Exchange::Step::kRead;
      call->stream.Read(&call->request, call);
    } else {
      call->step = Exchange::Step::kFinish;
      const grpc::ByteBuffer reply(&replies.at(call->context.method()), 1);
      call->stream.WriteAndFinish(reply, {}, grpc::Status::OK, call);
    }
  }
}

}  // namespace

void ServeBare(const std::string& socket, const std::map<std::string, std::string>& replies) {
  Replies slices;
  for (const auto& [method, bytes] : replies) slices.emplace(method, grpc::Slice(bytes));
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials());
  builder.RegisterAsyncGenericService(&service);
  // As many threads as capsd uses.
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(
      std::clamp(std::thread::hardware_concurrency() / 4, 2U, 4U));
  for (auto& queue : queues) queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return;
  std::puts("ready");
  std::fflush(stdout);
  std::vector<std::jthread> threads;
  threads.reserve(queues.size());
  for (auto& queue : queues) threads.emplace_back([&] { Serve(service, *queue, slices); });
}

}  // namespace capsd::bench
