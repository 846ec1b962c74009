#include "server/probe/kernel/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <optional>

#include "common/base/text.h"

namespace capsd {

Result<SharedLibrary> SharedLibrary::Open(const std::vector<std::string>& candidates) {
  std::optional<Error> broken;
  for (const std::string& name : candidates) {
    if (void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return SharedLibrary(handle);
    // The loader has only words. For a missing dependency they start with the dependency's name.
    const char* words = ::dlerror();
    const std::string_view cause = words != nullptr ? words : "unknown error";
    const bool missing = cause.starts_with(name + ": cannot open shared object file: No");
    if (!missing && !broken) {
      broken = Error{Cat(Printable(name), " cannot be loaded: ", Printable(cause)), ELIBBAD};
    }
  }
  if (broken) return *broken;
  return Error{Cat("the loader finds no ", Printable(Join(candidates, ", "))), ENOENT};
}

std::string SharedLibrary::Path() const {
  const link_map* map = nullptr;
  if (::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return "";
  return Printable(map->l_name);
}

void* SharedLibrary::Find(const char* symbol) const { return ::dlsym(handle_, symbol); }

}  // namespace capsd
