#include "server/rpc/call.h"

#include <cerrno>

#include "common/base/text.h"

namespace capsd {
namespace {

// A status travels in a header, where a byte outside printable ASCII takes three. Clients reset a
// stream whose headers pass 8 KiB, and would then report that instead.
constexpr size_t kMaxStatusBytes = 7000;

std::string FitInHeader(std::string_view message) {
  size_t encoded = 0;
  for (size_t i = 0; i < message.size(); ++i) {
    const char c = message[i];
    encoded += c >= ' ' && c <= '~' && c != '%' ? 1 : 3;
    if (encoded > kMaxStatusBytes) return Cat(ValidUtf8(message.substr(0, i)), "...");
  }
  return std::string(message);
}

grpc::StatusCode CodeOf(int system_error) {
  switch (system_error) {
    case EINVAL:
      return grpc::INVALID_ARGUMENT;
    case EAGAIN:
      return grpc::RESOURCE_EXHAUSTED;
    case ESTALE:
      return grpc::ABORTED;
    case EACCES:
      return grpc::PERMISSION_DENIED;
    case ENOENT:
      return grpc::NOT_FOUND;
    default:
      return grpc::INTERNAL;
  }
}

}  // namespace

grpc::Status ToGrpcStatus(const Error& error) {
  return {CodeOf(error.system_error), FitInHeader(ValidUtf8(error.message))};
}

Call::CountedBudget Call::Count(CallBudget& budget) {
  ++budget.alive;
  return {&budget, [](CallBudget* counted) { --counted->alive; }};
}

void Call::Deliver(void* tag, bool ok) {
  const Event event = std::move(*static_cast<Event*>(tag));
  if (event.handle) event.handle(ok);
}

void* Call::Expect(Event& event, std::function<void(bool)> handle) {
  event = {shared_from_this(), std::move(handle)};
  return &event;
}

void* Call::Await(std::function<void()> arrived) {
  context_.AsyncNotifyWhenDone(Expect(end_, [this](bool) { ended_ = true; }));
  return Expect(arrival_, [this, arrived = std::move(arrived)](bool ok) {
    if (ok) {
      arrived();
    } else {
      end_ = {};  // gRPC reports no end for a call that never began.
    }
  });
}

Status Call::Admit(Peer peer) {
  peer_ = std::move(peer);
  auto share = budget_->calls.Take(peer_);
  if (!share) return share.error();
  call_share_ = *std::move(share);
  return {};
}

Status Call::Hold(size_t bytes) {
  byte_share_.reset();
  auto share = budget_->bytes.Take(peer_, bytes);
  if (!share) return share.error();
  byte_share_ = *std::move(share);
  return {};
}

std::string Call::TakeRequest() {
  grpc::Slice whole;
  const bool read = request_.TrySingleSlice(&whole).ok() || request_.DumpToSingleSlice(&whole).ok();
  request_.Clear();
  return read ? std::string(whole.begin(), whole.end()) : std::string();
}

void UnaryCall::Reply(const grpc::Slice& message) {
  writer_.Finish(grpc::ByteBuffer(&message, 1), grpc::Status::OK, Expect(finish_));
}

void UnaryCall::Fail(const grpc::Status& status) {
  writer_.FinishWithError(status, Expect(finish_));
}

void StreamCall::Send(const grpc::Slice& message) {
  const std::lock_guard lock(mutex_);
  if (writing_) {
    next_ = message;
  } else {
    Write(message);
  }
}

void StreamCall::Write(const grpc::Slice& message) {
  writing_ = true;
  writer_.Write(grpc::ByteBuffer(&message, 1), Expect(write_, [this](bool ok) {
                  if (!ok) return;
                  const std::lock_guard lock(mutex_);
                  writing_ = false;
                  if (const auto next = std::exchange(next_, std::nullopt)) Write(*next);
                }));
}

void StreamCall::Fail(const grpc::Status& status) { writer_.Finish(status, Expect(write_)); }

}  // namespace capsd
