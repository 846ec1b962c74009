// One call on gRPC's asynchronous API, with serialised messages. No thread ever waits on a client.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>
#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "server/rpc/quota.h"

namespace capsd {

// What the calls of one listener share.
struct CallBudget {
  Quota calls;
  Quota bytes;
  std::atomic<size_t> alive = 0;  // Objects, those that await a client too.
};

// A call keeps itself alive until it has ended, by its reply or by its client going away.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  // Handles one event of the completion queue.
  static void Deliver(void* tag, bool ok);

  // The tag with which to ask gRPC for a call. `arrived` runs unless the server shuts down first.
  void* Await(std::function<void()> arrived);
  grpc::ServerContext* context() { return &context_; }
  grpc::ByteBuffer* request_buffer() { return &request_; }

  // Counts the call against `peer`.
  Status Admit(Peer peer);
  // Counts `bytes` against the peer, in place of any earlier amount, until the call has ended.
  Status Hold(size_t bytes);

  const Peer& peer() const { return peer_; }
  bool ended() const { return ended_; }

  // The request's bytes. Call it once.
  std::string TakeRequest();

  // Ends the call in place of any reply.
  virtual void Fail(const grpc::Status& status) = 0;

 protected:
  struct Event {
    std::shared_ptr<Call> call;
    std::function<void(bool ok)> handle;
  };

  explicit Call(CallBudget& budget) : budget_(Count(budget)) {}
  void* Expect(Event& event, std::function<void(bool ok)> handle = nullptr);

 private:
  using CountedBudget = std::unique_ptr<CallBudget, void (*)(CallBudget*)>;
  static CountedBudget Count(CallBudget& budget);

  const CountedBudget budget_;  // First, so that the call counts as alive until all else is gone.
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  Event arrival_;
  Event end_;
  std::atomic<bool> ended_ = false;
  Peer peer_;
  std::optional<Quota::Share> call_share_;
  std::optional<Quota::Share> byte_share_;
};

class UnaryCall final : public Call {
 public:
  explicit UnaryCall(CallBudget& budget) : Call(budget), writer_(context()) {}
  auto* writer() { return &writer_; }

  // Either, once.
  void Reply(const grpc::Slice& message);
  void Fail(const grpc::Status& status) override;

 private:
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_;
  Event finish_;
};

// A stream that lasts until its client or the server ends it.
class StreamCall final : public Call {
 public:
  explicit StreamCall(CallBudget& budget) : Call(budget), writer_(context()) {}
  auto* writer() { return &writer_; }

  // From any thread. While one message is on its way only the latest of the later ones is kept.
  void Send(const grpc::Slice& message);
  void Fail(const grpc::Status& status) override;

 private:
  void Write(const grpc::Slice& message);

  grpc::ServerAsyncWriter<grpc::ByteBuffer> writer_;
  Event write_;
  std::mutex mutex_;
  bool writing_ = false;
  std::optional<grpc::Slice> next_;
};

// By its system_error: EINVAL, EAGAIN, ESTALE, EACCES or ENOENT.
grpc::Status ToGrpcStatus(const Error& error);

}  // namespace capsd
