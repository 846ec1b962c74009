// A vendor's library, loaded for the rest of the process: drivers do not survive being unloaded.
#pragma once

#include <string>
#include <vector>

#include "common/base/result.h"

namespace capsd {

class SharedLibrary {
 public:
  // The first of `candidates`, sonames or paths, that loads. The error's system_error is ENOENT if
  // none of them exists; otherwise one is there but broken, and the message says how.
  static Result<SharedLibrary> Open(const std::vector<std::string>& candidates);

  // The file that the loader chose.
  std::string Path() const;

  // Sets `function`, to null if the library lacks `symbol`, and says whether it has it.
  template <typename Function>
  bool Bind(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(Find(symbol));
    return function != nullptr;
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* Find(const char* symbol) const;

  void* handle_;
};

}  // namespace capsd
