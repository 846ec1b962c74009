// Without libFuzzer: runs a target on each kept input in a directory, as an ordinary test.
#include "common/os/file.h"
#include "tests/fuzz/fuzz.h"

int main(int count, char** arguments) {
  CAPSD_FUZZ_CHECK(count == 2);
  const auto paths = capsd::ListDropIns(arguments[1], "");
  CAPSD_FUZZ_CHECK(paths && !paths->empty());
  for (const std::string& path : *paths) {
    std::fprintf(stderr, "%s\n", path.c_str());
    capsd::Fuzz(*capsd::ReadFile(path, 1 << 20));
  }
}
