// In place of libstdc++'s own, which links a demangler whose tables the loader would fill in for
// every process. Only libcapsd's private C++ runtime calls it, and no exception leaves libcapsd.
#include <cstdio>
#include <cstdlib>
#include <exception>

#ifdef __GLIBCXX__
void __gnu_cxx::__verbose_terminate_handler() {
  std::fputs("libcapsd: std::terminate was called\n", stderr);
  std::abort();
}
#endif
