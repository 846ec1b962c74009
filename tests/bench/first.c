/* The first answer in a fresh process, timed from dlopen. In C, so that nothing is loaded before.
 *
 *   bench-first capsd LIBRARY REQUIREMENT | cuda | nvml
 *
 * Prints the answer, the nanoseconds that it took and the resident bytes that it added. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "capsd/capsd.h"

static void Fail(const char* what) {
  fprintf(stderr, "bench-first: %s\n", what);
  exit(1);
}

static void* Need(void* loaded) {
  if (loaded == NULL) Fail(dlerror());
  return loaded;
}

static long long Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* smaps_rollup counts pages; the figure in status may lag by many. */
static long long ResidentBytes(void) {
  char text[4096] = "";
  int fd = open("/proc/self/smaps_rollup", O_RDONLY);
  if (fd < 0) fd = open("/proc/self/status", O_RDONLY);
  if (fd < 0 || read(fd, text, sizeof text - 1) < 0) Fail("cannot read /proc/self");
  close(fd);
  const char* line = strstr(text, "Rss:");
  if (strstr(text, "VmRSS:") != NULL) line = strstr(text, "VmRSS:");
  if (line == NULL) Fail("/proc/self has no resident size");
  return strtoll(strchr(line, ':') + 1, NULL, 10) * 1024;
}

static const capsd_answer* AskCapsd(const char* path, const char* requirement) {
  void* library = Need(dlopen(path, RTLD_LAZY));
  __typeof__(capsd_check)* check = Need(dlsym(library, "capsd_check"));
  capsd_error* error = NULL;
  const capsd_answer* answer = check(NULL, requirement, CAPSD_ALL, 0, &error);
  if (answer == NULL) Fail(error->message);
  return answer;
}

static int AskCuda(void) {
  enum { kMajor = 75, kMinor = 76 };
  void* library = Need(dlopen("libcuda.so.1", RTLD_LAZY));
  int (*init)(unsigned) = Need(dlsym(library, "cuInit"));
  int (*get)(int*, int) = Need(dlsym(library, "cuDeviceGet"));
  int (*attribute)(int*, int, int) = Need(dlsym(library, "cuDeviceGetAttribute"));
  int device = 0;
  int major = 0;
  int minor = 0;
  if (init(0) != 0 || get(&device, 0) != 0 || attribute(&major, kMajor, device) != 0 ||
      attribute(&minor, kMinor, device) != 0) {
    Fail("CUDA has no device");
  }
  return major * 10 + minor;
}

static int AskNvml(void) {
  void* library = Need(dlopen("libnvidia-ml.so.1", RTLD_LAZY));
  int (*init)(void) = Need(dlsym(library, "nvmlInit_v2"));
  int (*get)(unsigned, void**) = Need(dlsym(library, "nvmlDeviceGetHandleByIndex_v2"));
  int (*capability)(void*, int*, int*) = Need(dlsym(library, "nvmlDeviceGetCudaComputeCapability"));
  void* device = NULL;
  int major = 0;
  int minor = 0;
  if (init() != 0 || get(0, &device) != 0 || capability(device, &major, &minor) != 0) {
    Fail("NVML has no device");
  }
  return major * 10 + minor;
}

int main(int argc, char** argv) {
  const capsd_answer* answer = NULL;
  int sm = 0;
  const long long resident = ResidentBytes();
  const long long start = Now();
  if (argc == 4 && strcmp(argv[1], "capsd") == 0) {
    answer = AskCapsd(argv[2], argv[3]);
  } else if (argc == 2 && strcmp(argv[1], "cuda") == 0) {
    sm = AskCuda();
  } else if (argc == 2 && strcmp(argv[1], "nvml") == 0) {
    sm = AskNvml();
  } else {
    Fail("usage: bench-first capsd LIBRARY REQUIREMENT | cuda | nvml");
  }
  const long long elapsed = Now() - start;
  const long long added = ResidentBytes() - resident;
  if (answer == NULL) {
    printf("sm_%d %lld %lld\n", sm, elapsed, added);
  } else {
    const char* verdict = answer->verdict == CAPSD_YES ? "yes" : "not-yes";
    printf("%s/%s %lld %lld\n", verdict, answer->source_kind, elapsed, added);
  }
  return 0;
}
