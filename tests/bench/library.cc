// libcapsd in a warm process, through its C interface.
//
//   bench-library [Google Benchmark's flags] REQUIREMENT NAME=RUNTIME_DIRECTORY...
#include <benchmark/benchmark.h>

#include <cstdio>
#include <memory>
#include <string>

#include "capsd/capsd.h"

namespace {

struct Free {
  void operator()(const void* object) const { capsd_free(object); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

struct Case {
  std::string requirement;
  std::string variable;  // Names the daemon's directory.

  Owned<capsd_view> Open() const {
    const char* const environment[] = {variable.c_str(), "CAPSD_FALLBACK=off", nullptr};
    return Owned<capsd_view>(capsd_open(nullptr, environment, nullptr));
  }

  bool Passes(const capsd_view* view) const {
    if (view == nullptr) return false;
    const Owned<capsd_answer> answer(capsd_check(view, requirement.c_str(), CAPSD_ALL, 0, nullptr));
    return answer && answer->verdict == CAPSD_YES;
  }
};

void Measure(benchmark::State& state, const auto& passes) {
  while (state.KeepRunning()) {
    if (!passes()) return state.SkipWithError("the verdict is not yes");
  }
}

void TestAgain(benchmark::State& state, const Case& given) {
  const auto view = given.Open();
  const Owned<capsd_requirement> compiled(
      capsd_compile(view.get(), given.requirement.c_str(), nullptr));
  Measure(state, [&] { return capsd_test(view.get(), compiled.get(), CAPSD_ALL, 0) == CAPSD_YES; });
}

void CheckWithReason(benchmark::State& state, const Case& given) {
  const auto view = given.Open();
  Measure(state, [&] { return given.Passes(view.get()); });
}

void OpenAndCheck(benchmark::State& state, const Case& given) {
  Measure(state, [&] { return given.Passes(given.Open().get()); });
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc < 3) {
    std::fputs("usage: bench-library REQUIREMENT NAME=RUNTIME_DIRECTORY...\n", stderr);
    return 2;
  }
  for (int i = 2; i < argc; ++i) {
    const std::string word = argv[i];
    const std::string name = word.substr(0, word.find('='));
    const Case given = {argv[1], "CAPSD_RUNTIME_DIR" + word.substr(name.size())};
    benchmark::RegisterBenchmark(("test/" + name).c_str(), TestAgain, given);
    benchmark::RegisterBenchmark(("check/" + name).c_str(), CheckWithReason, given);
    benchmark::RegisterBenchmark(("open/" + name).c_str(), OpenAndCheck, given);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
