// The value that was last put here. A reader takes it out while it looks, so there is no lock for a
// fork to copy; another thread that looks just then finds nothing.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace capsd {

template <typename T>
class LastValue {
 public:
  LastValue() = default;
  // A copy starts empty, since its owner may go on to differ.
  LastValue(const LastValue& /*other*/) {}
  LastValue& operator=(const LastValue& /*other*/) {
    Put(nullptr);
    return *this;
  }
  ~LastValue() { delete held_.load(); }

  // Null if there is none.
  std::shared_ptr<const T> Get() const {
    std::unique_ptr<Held> taken(held_.exchange(nullptr));
    if (!taken) return nullptr;
    Held value = *taken;
    delete held_.exchange(taken.release());
    return value;
  }

  void Put(std::shared_ptr<const T> value) const {
    delete held_.exchange(value ? new Held(std::move(value)) : nullptr);
  }

 private:
  using Held = std::shared_ptr<const T>;
  mutable std::atomic<Held*> held_ = nullptr;
};

}  // namespace capsd
