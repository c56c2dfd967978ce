/* What is done to a graph beyond capturing it: updates, conditional nodes and drawing. A node is a task. */
#include "fake.h"

/* The executable's copy of a node. The nodes of a body have none, and are changed in place. */
static task* copy_of(stream* executable, task* node) {
  for (task* work = executable->first; work; work = work->next) {
    if (work->node == node) return work;
  }
  return node;
}

typedef struct {
  word function;
  int shape[7];
  void** arguments;
} kernel_node;
IN_CONTEXT(cuGraphExecKernelNodeSetParams_v2, (stream* executable, task* node, kernel_node* it),
           if (!node || !it->shape[0]) return INVALID_VALUE;
           task changed = launch_task(it->function, it->arguments);
           memcpy(copy_of(executable, node)->with, changed.with, sizeof changed.with))
IN_CONTEXT(cuGraphNodeSetEnabled, (stream* executable, task* node, int enabled),
           copy_of(executable, node)->disabled = !enabled)

IN_CONTEXT(cuGraphDebugDotPrint, (stream* graph, const char* path), FILE* file = fopen(path, "w");
           fprintf(file, "digraph dot {\n}\n"), fclose(file))

#ifndef OLD_DRIVER
IN_CONTEXT(cuStreamGetCaptureInfo_v3, (stream* queue, int* state, word* id, stream** graph, task*** dependencies,
                                       void* edges, word* count),
           if (!queue->capture) return ILLEGAL_STATE;
           *graph = queue->capture, *dependencies = &queue->capture->last, *count = 1)

enum { IF, WHILE, SWITCH };
typedef struct {
  uint32_t* value;
  int type;
  uint32_t size;
  stream** bodies;
} conditional;

static void run_body(stream* body) {
  for (task* node = body->first; node; node = node->next) {
    task work = *node;
    if (!work.disabled) work.run(&work);
  }
}

static int conditional_task(task* work) {
  const conditional* it = (conditional*)work->with[0];
  const uint32_t index = it->type == IF ? !*it->value : *it->value;
  if (it->type != WHILE && index < it->size) run_body(it->bodies[index]);
  for (int passes = 0; it->type == WHILE && *it->value; passes++) {
    if (passes > 1000000) abort();
    run_body(it->bodies[0]);
  }
  return 1;
}

static conditional* new_conditional(conditional* parameters) {
  parameters->bodies = malloc(parameters->size * sizeof(stream*));
  for (uint32_t at = 0; at < parameters->size; at++) {
    (parameters->bodies[at] = calloc(1, sizeof(stream)))->is_body = 1;
  }
  return memcpy(malloc(sizeof *parameters), parameters, sizeof *parameters);
}

IN_CONTEXT(cuGraphConditionalHandleCreate, (uint32_t** out), *out = calloc(1, sizeof **out))
IN_CONTEXT(cuGraphAddNode_v2, (conditional** out, stream* graph, void* from, void* edges, word count, char* parameters),
           *out = new_conditional((conditional*)(parameters + 16)))
IN_CONTEXT(cuStreamBeginCaptureToGraph, (stream* queue, stream* graph),
           if (queue->capture) return ILLEGAL_STATE; queue->capture = graph)
IN_CONTEXT(cuGraphAddDependencies_v2, (void))
/* Work is recorded in a row, which the node joins once the stream has been made to depend on it. */
IN_CONTEXT(cuStreamUpdateCaptureDependencies_v2, (stream* queue, word* node),
           enqueue(queue, (task){conditional_task, {*node}, .is_conditional = 1}))
#endif
