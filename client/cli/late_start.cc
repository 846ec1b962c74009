#include "client/cli/late_start.h"

#include <utility>

using Constructor = void (*)();

// Defined by late_start.ld. In a build without it both are null, and nothing was put off.
extern "C" [[gnu::weak]] const Constructor capsd_late_init_begin[];
extern "C" [[gnu::weak]] const Constructor capsd_late_init_end[];

namespace capsd::cli {

void StartGrpcLibraries() {
  static bool started = false;
  if (std::exchange(started, true)) return;
  for (const Constructor* next = capsd_late_init_begin; next != capsd_late_init_end; ++next) {
    (*next)();
  }
}

}  // namespace capsd::cli
