// A user's own LD_PRELOAD library, which reports each sleep and passes it on.

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

unsigned sleep(unsigned seconds) {
  printf("sleep %u\n", seconds);
  return ((__typeof__(&sleep))dlsym(RTLD_NEXT, "sleep"))(seconds);
}
