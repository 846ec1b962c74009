/* Lists this process's GPUs, picks a matrix kernel for them, and says why it is not the best one.
 *
 *   cc pick_kernel.c $(pkg-config --cflags --libs capsd) -o pick_kernel
 *   CAPSD_ASSUME=gfx942 ./pick_kernel
 */
#include <capsd/capsd.h>
#include <stdio.h>

enum { kChoices = 3 };
static const char* const kKernels[kChoices + 1] = {"hopper", "cdna", "tensor_core", "portable"};
static const char* const kNeeds[kChoices] = {"wgmma and tma", "mfma", "arch >= sm_80"};

static bool ListDevices(const capsd_view* view, capsd_error** error) {
  capsd_device_list* list = capsd_devices(view, error);
  if (list == NULL) return false;
  for (size_t i = 0; i < list->count; ++i) {
    const char* arch = list->devices[i]->arch;
    printf("device %zu: %s\n", i, arch != NULL ? arch : "unknown");
  }
  if (list->count == 0 || !list->certain) printf("%s\n", list->note);
  capsd_free(list);
  return true;
}

static bool PickKernel(const capsd_view* view, capsd_error** error) {
  const ptrdiff_t choice = capsd_select(view, kNeeds, kChoices, CAPSD_ALL, 0, error);
  if (choice < 0) return false;
  printf("kernel: %s\n", kKernels[choice]);
  if (choice == 0) return true;

  capsd_answer* answer = capsd_check(view, kNeeds[0], CAPSD_ALL, 0, error);
  if (answer == NULL) return false;
  printf("%s? %s\nsource: %s\n", kKernels[0], answer->reason, answer->source);
  capsd_free(answer);
  return true;
}

int main(void) {
  capsd_error* error = NULL;
  capsd_view* view = capsd_open(NULL, NULL, &error);
  const bool done = view != NULL && ListDevices(view, &error) && PickKernel(view, &error);
  if (!done) fprintf(stderr, "pick_kernel: %s\n", error->message);
  capsd_free(error);
  capsd_free(view);
  return done ? 0 : 1;
}
