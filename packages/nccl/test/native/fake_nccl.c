/*
 * A stand-in for libnccl.so.2 whose other ranks are imaginary, and behave as a test says. It is
 * built into one library with the test kit's fake driver, and proves nothing about NCCL or a GPU.
 */
#include <pthread.h>
#include <unistd.h>

#include "fake.h"

enum { SYSTEM_ERROR = 2, INVALID_ARGUMENT = 4, REMOTE_ERROR = 6, IN_PROGRESS = 7 };
enum { ANSWERING, SILENT, DEAD, UNCONNECTED, REFUSING, NEVER_LEAVING, WRONG };

typedef struct {
  int size, rank;
  _Atomic int aborted, ended, running;
} communicator;
typedef struct {
  char bytes[128];
} unique_id;

static _Atomic int peers, open_communicators, aborts, operations;
static _Thread_local int depth;

void fakeSetPeers(int behaviour) { peers = behaviour; }
int fakeOpenCommunicators(void) { return open_communicators; }
int fakeAborts(void) { return aborts; }
int fakeOperations(void) { return operations; }

int cuEventCreate(void** out), cuEventRecord(void* event, stream* queue), cuEventQuery(void* event);
int cuEventDestroy_v2(void* event);
int cuDevicePrimaryCtxRetain(word* out, int device), cuDevicePrimaryCtxRelease_v2(void);

/* The fake driver works only when it is asked, and a watchdog does not ask. */
static void* keep_asking(void* event) {
  while (cuEventQuery(event) == NOT_READY) usleep(200);
  return cuEventDestroy_v2(event), cuDevicePrimaryCtxRelease_v2(), NULL;
}
static int write_task(task* work) { return *(volatile uint32_t*)work->with[0] = work->with[1], 1; }
static int write_value(stream* queue, word address, uint32_t value) {
  LOCKED;
  int status = injected("cuStreamWriteValue32_v2");
  if (!status) ENQUEUE(queue, write_task, address, value);
  return status;
}
int cuStreamWriteValue32_v2(stream* queue, word address, uint32_t value) {
  void* event;
  pthread_t thread;
  int status = write_value(queue, address, value);
  if (status || (status = cuEventCreate(&event))) return status;
  /* The event may outlast the caller's context. */
  cuDevicePrimaryCtxRetain(&(word){0}, 0);
  cuEventRecord(event, queue);
  return pthread_create(&thread, NULL, keep_asking, event) || pthread_detach(thread);
}

int ncclGetVersion(int* out) { return *out = getenv("FAKE_NCCL_VERSION") ? atoi(getenv("FAKE_NCCL_VERSION")) : 22903, 0; }
int ncclGetUniqueId(unique_id* out) { return memset(out, 7, sizeof *out), 0; }
const char* ncclGetLastError(void) { return "what the fake has to say"; }
int ncclGroupStart(void) { return depth++, 0; }
int ncclGroupEnd(void) { return depth--, IN_PROGRESS; }

/* A communicator is never freed, so that a use after its end is seen. */
static communicator* live(communicator* it) {
  if (it->ended) abort();
  return it;
}

int ncclCommInitRankConfig(communicator** out, int size, unique_id id, int rank, int* config) {
  if (!current || config[4] != 0 || id.bytes[127] != 7) return INVALID_ARGUMENT;
  *out = calloc(1, sizeof **out);
  (*out)->size = size, (*out)->rank = rank;
  return open_communicators++, IN_PROGRESS;
}

int ncclCommGetAsyncError(communicator* it, int* out) {
  if (depth) abort();
  *out = peers == UNCONNECTED ? IN_PROGRESS : peers == REFUSING ? SYSTEM_ERROR : 0;
  if (live(it)->running && peers == DEAD) *out = REMOTE_ERROR;
  return 0;
}

int ncclCommDestroy(communicator* it) {
  if (live(it)->running || !current) abort();
  return it->ended = 1, open_communicators--, 0;
}

int ncclCommAbort(communicator* it) {
  live(it)->aborted = 1;
  while (peers == NEVER_LEAVING) usleep(1000);
  LOCKED;
  finish_all();
  return it->ended = 1, aborts++, open_communicators--, 0;
}

/* As a real one, an aborted operation ends without a word. Every rank is taken to have the same data. */
static int operation_task(task* work) {
  communicator* it = (communicator*)work->with[0];
  if (!it->aborted && (peers == SILENT || peers == DEAD)) return 0;
  if (!it->aborted) memmove((void*)work->with[2], (void*)work->with[1], work->with[3]);
  if (!it->aborted && work->with[4]) {
    for (word at = 0; at < work->with[3] / 4; at++) ((uint32_t*)work->with[2])[at] *= it->size + (peers == WRONG);
  }
  return it->running--, 1;
}

static int operation(communicator* it, stream* queue, word from, word to, word count, int type, int adds) {
  static const int sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
  if (!depth || !current) return INVALID_ARGUMENT;
  LOCKED;
  live(it)->running++, operations++;
  ENQUEUE(queue, operation_task, (word)it, from, to, count * sizes[type], adds);
  return 0;
}

/* Only an all-reduce of u32 computes anything. The rest copy. */
#define OPERATION(name, adds, ...)                                                                \
  int name(word from, word to, word count, int type, __VA_ARGS__ communicator* it, stream* queue) { \
    return operation(it, queue, from, to, count, type, adds);                                     \
  }
OPERATION(ncclAllReduce, type == 3, int op, )
OPERATION(ncclReduce, 0, int op, int root, )
OPERATION(ncclReduceScatter, 0, int op, )
OPERATION(ncclBroadcast, 0, int root, )
OPERATION(ncclAllGather, 0, )

/* A receive gets what was last sent. */
static word last_sent;
int ncclSend(word from, word count, int type, int peer, communicator* it, stream* queue) {
  return operation(it, queue, last_sent = from, from, count, type, 0);
}
int ncclRecv(word to, word count, int type, int peer, communicator* it, stream* queue) {
  return operation(it, queue, last_sent ? last_sent : to, to, count, type, 0);
}
