// The ways in which a description makes a fake driver misbehave.
#pragma once

#include <optional>
#include <string_view>

#include "tests/fake_drivers/support/spec.h"

namespace capsd::fake {

// Acts out `scope["faults"][function]`, where `scope` is a vendor's section or one GPU. In order:
//
//   "noise": N        prints N bytes on stdout and on stderr
//   "orphan": true    leaves a child that keeps every descriptor open
//   "sleep_ms": N     is slow
//   "wait_for": PATH  does not return until that file exists
//   "hang": true      does not return
//   "crash": true     dies of SIGSEGV
//   "exit": N         ends the process
//   "code": N         is returned here; the fake returns it with its outputs unwritten, even if 0
//
// Whatever hangs gives up after a minute, so that a failed test leaves nothing behind.
std::optional<int> InjectFault(const Spec& scope, std::string_view function);

// Appends `function` as a line to the file that the machine's "init_log" names, if it names one.
void LogInit(const Spec& machine, std::string_view function);

}  // namespace capsd::fake
