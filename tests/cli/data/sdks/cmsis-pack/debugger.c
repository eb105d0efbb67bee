/* Watches the verdict of an example that never ends. Link with --wrap=main, and define VERDICT. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

extern const char* volatile VERDICT;
int __real_main(void);

static void* run(void* unused) {
  __real_main();
  return unused;
}

int __wrap_main(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, NULL) != 0) return 1;
  while (strstr(VERDICT, "running") != NULL) {
  }
  puts(VERDICT);
  return 0;
}
