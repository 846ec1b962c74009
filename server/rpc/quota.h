// Shares out a resource so that no one client can take all of it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "common/base/result.h"

namespace capsd {

// Who is calling, in words that serve both as keys and in messages.
struct Peer {
  std::string user;     // "user 1000", or over TCP "host 10.0.0.7".
  std::string process;  // "process 4242", or its connection where the process cannot be known.
};

// Safe to use from many threads. It must outlive its shares.
class Quota {
 public:
  struct Limits {
    size_t total = 0;
    size_t user = 0;
    size_t process = 0;

    // Half for one user and a quarter for one process.
    static Limits Shared(size_t total) { return {total, total / 2, total / 4}; }
    // For a listener that only the daemon's own user can reach.
    static Limits Whole(size_t total) { return {total, total, total}; }
  };

  // Gives its amount back when destroyed.
  class Share {
   public:
    Share(Share&& other) noexcept;
    Share& operator=(Share&& other) noexcept;
    ~Share();

   private:
    friend class Quota;
    Share(Quota* quota, Peer peer, size_t amount)
        : quota_(quota), peer_(std::move(peer)), amount_(amount) {}

    Quota* quota_;
    Peer peer_;
    size_t amount_;
  };

  // `what` names the resource in messages: "connections".
  Quota(std::string what, Limits limits) : what_(std::move(what)), limits_(limits) {}

  // The error says who is at which limit.
  Result<Share> Take(const Peer& peer, size_t amount = 1);

 private:
  using Amounts = std::unordered_map<std::string, size_t>;

  void Release(const Peer& peer, size_t amount);

  const std::string what_;
  const Limits limits_;
  std::mutex mutex_;
  size_t total_ = 0;
  Amounts users_;
  Amounts processes_;
};

}  // namespace capsd
