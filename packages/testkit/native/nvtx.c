/* A stand-in for NVIDIA's NVTX library that prints each call. */
#include <stdint.h>
#include <stdio.h>

static uint64_t ranges;

int nvtxRangePushA(const char* name) { return dprintf(1, "push %s\n", name); }
int nvtxRangePop(void) { return dprintf(1, "pop\n"); }

/* Ids use all 64 bits. */
uint64_t nvtxRangeStartA(const char* name) {
  dprintf(1, "start %d %s\n", (int)++ranges, name);
  return ~ranges;
}
void nvtxRangeEnd(uint64_t id) { dprintf(1, "end %llu\n", (unsigned long long)~id); }
