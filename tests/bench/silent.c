/* Proves that checking a compiled requirement again neither allocates nor enters the kernel.
 *
 *   bench-silent REQUIREMENT
 *
 * Prints the allocations of 1000 checks, then 1 if they made a system call and 0 if not. Both
 * detectors are first tried on an operation that must set them off. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capsd/capsd.h"

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static volatile long allocations;

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
  ++allocations;
  return __libc_calloc(count, size);
}

void* realloc(void* old, size_t size) {
  ++allocations;
  return __libc_realloc(old, size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}

enum { kRight = 0, kWrong = 1, kNoFilter = 2, kCalledKernel = 3 };

static capsd_view* view;
static capsd_requirement* requirement;

static int CheckAgain(void) {
  for (int i = 0; i < 1000; ++i) {
    if (capsd_test(view, requirement, CAPSD_ALL, 0) != CAPSD_YES) return kWrong;
  }
  return kRight;
}

static int OpenAnother(void) { return capsd_open(NULL, NULL, NULL) != NULL ? kRight : kWrong; }

static void OnSystemCall(int signal) {
  (void)signal;
  _exit(kCalledKernel);
}

/* Runs `work` in a child that may make no system call but the one that ends it. */
static int Confined(int (*work)(void)) {
  if (fork() == 0) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    signal(SIGSYS, OnSystemCall);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
      _exit(kNoFilter);
    }
    _exit(work());
  }
  int status = 0;
  return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : kWrong;
}

static int Fail(const char* what) {
  fprintf(stderr, "bench-silent: %s\n", what);
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 2) return Fail("usage: bench-silent REQUIREMENT");
  capsd_error* error = NULL;
  view = capsd_open(NULL, NULL, &error);
  if (view == NULL) return Fail(error->message);
  long before = allocations;
  requirement = capsd_compile(view, argv[1], &error);
  if (requirement == NULL) return Fail(error->message);
  if (allocations == before) return Fail("libcapsd's allocations are not being counted");
  capsd_test(view, requirement, CAPSD_ALL, 0);

  before = allocations;
  if (CheckAgain() != kRight) return Fail("the verdict is not yes");
  const long made = allocations - before;
  const int control = Confined(OpenAnother);
  if (control == kNoFilter) {
    printf("%ld unknown\n", made);
    return 0;
  }
  if (control != kCalledKernel) return Fail("system calls are not being noticed");
  const int confined = Confined(CheckAgain);
  if (confined == kWrong) return Fail("the verdict is not yes");
  printf("%ld %d\n", made, confined == kCalledKernel);
  return 0;
}
