#include "server/rpc/quota.h"

#include <cerrno>
#include <utility>

#include "common/base/text.h"

namespace capsd {
namespace {

size_t Held(const std::unordered_map<std::string, size_t>& amounts, const std::string& holder) {
  const auto found = amounts.find(holder);
  return found == amounts.end() ? 0 : found->second;
}

void Subtract(std::unordered_map<std::string, size_t>& amounts, const std::string& holder,
              size_t amount) {
  const auto found = amounts.find(holder);
  if (found != amounts.end() && (found->second -= amount) == 0) amounts.erase(found);
}

}  // namespace

Quota::Share::Share(Share&& other) noexcept
    : quota_(std::exchange(other.quota_, nullptr)),
      peer_(std::move(other.peer_)),
      amount_(other.amount_) {}

Quota::Share& Quota::Share::operator=(Share&& other) noexcept {
  std::swap(quota_, other.quota_);
  std::swap(peer_, other.peer_);
  std::swap(amount_, other.amount_);
  return *this;
}

Quota::Share::~Share() {
  if (quota_ != nullptr) quota_->Release(peer_, amount_);
}

Result<Quota::Share> Quota::Take(const Peer& peer, size_t amount) {
  const auto refusal = [this](std::string_view holder, size_t limit) {
    return Error{Cat("too many ", what_, ": the limit for ", holder, " is ", limit,
                     "; end some and try again"),
                 EAGAIN};
  };
  const std::lock_guard lock(mutex_);
  if (Held(processes_, peer.process) + amount > limits_.process) {
    return refusal(peer.process, limits_.process);
  }
  if (Held(users_, peer.user) + amount > limits_.user) return refusal(peer.user, limits_.user);
  if (total_ + amount > limits_.total) return refusal("all clients together", limits_.total);
  processes_[peer.process] += amount;
  users_[peer.user] += amount;
  total_ += amount;
  return Share(this, peer, amount);
}

void Quota::Release(const Peer& peer, size_t amount) {
  const std::lock_guard lock(mutex_);
  Subtract(processes_, peer.process, amount);
  Subtract(users_, peer.user, amount);
  total_ -= amount;
}

}  // namespace capsd
