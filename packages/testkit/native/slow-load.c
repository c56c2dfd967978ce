/* Signals that it is loading, and goes on loading until the working directory is the root. */
#include <signal.h>
#include <unistd.h>

__attribute__((constructor)) static void load(void) {
  char root[sizeof "/"];
  kill(getpid(), SIGUSR2);
  while (!getcwd(root, sizeof root)) usleep(1000);
}
