// Conditional graph nodes of every kind, nested, built by hand and captured. Each execution of a kernel is a launch.
#include "check.h"

// Gives the handle `value`, or with `rounds` whether a loop of so many goes on.
__global__ void decide(cudaGraphConditionalHandle handle, unsigned value, unsigned *count, unsigned rounds) {
  cudaGraphSetConditional(handle, rounds ? ++*count % rounds != 0 : value);
}

cudaStream_t stream;

template <class Body> void capture_into(cudaGraph_t graph, Body body) {
  CUDA(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  body();
  CUDA(cudaStreamEndCapture(stream, &graph));
}

cudaGraphConditionalHandle new_handle(cudaGraph_t graph, unsigned value) {
  cudaGraphConditionalHandle handle;
  CUDA(cudaGraphConditionalHandleCreate(&handle, graph, value, cudaGraphCondAssignDefault));
  return handle;
}

// Adds a conditional node behind all that the graph has, and gives its bodies.
cudaGraph_t *add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                             unsigned bodies) {
  cudaGraphNode_t before[8], node;
  size_t count = 8;
  CUDA(cudaGraphGetNodes(graph, before, &count));
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  parameters.conditional = {handle, type, bodies};
  CUDA(cudaGraphAddNode(&node, graph, before, nullptr, count, &parameters));
  return parameters.conditional.phGraph_out;
}

cudaGraph_t new_graph() {
  cudaGraph_t graph;
  CUDA(cudaGraphCreate(&graph, 0));
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t exec;
  CUDA(cudaGraphInstantiate(&exec, graph));
  return exec;
}

void replay(cudaGraphExec_t exec, int kernels, int times) {
  for (int k = 0; k < times; k++, launched += kernels) CUDA(cudaGraphLaunch(exec, stream));
  CUDA(cudaStreamSynchronize(stream));
}

// Body b adds 10 to the power of b. A choice beyond the last body runs none.
void choose(cudaGraphConditionalNodeType type, unsigned bodies, unsigned choice, unsigned expected) {
  unsigned *data = zeros<unsigned>(4096);
  cudaGraph_t graph = new_graph();
  auto handle = new_handle(graph, 0);
  capture_into(graph, [&] { decide<<<1, 1, 0, stream>>>(handle, choice, nullptr, 0); });
  cudaGraph_t *body = add_conditional(graph, handle, type, bodies);
  for (unsigned b = 0, amount = 1; b < bodies; b++, amount *= 10) {
    void *arguments[] = {&data, &amount};
    cudaKernelNodeParams parameters = {(void *)add, dim3(2 + b), dim3(20 + 9 * b), 0, arguments};
    cudaGraphNode_t node;
    CUDA(cudaGraphAddKernelNode(&node, body[b], nullptr, 0, &parameters));
  }
  cudaGraphExec_t exec = instantiate(graph);
  size_t nodes;
  CUDA(cudaGraphGetNodes(body[0], nullptr, &nodes));
  EXPECT(nodes == 1);
  CUDA(cudaGraphDestroy(graph));
  replay(exec, expected ? 2 : 1, 3);
  EXPECT(download(data, 1)[0] == 3 * expected);
  CUDA(cudaGraphExecDestroy(exec));
}

// Seven rounds of a loop, each with five of another.
cudaGraph_t nested_loops(unsigned *data, unsigned *counts, unsigned amount) {
  cudaGraph_t graph = new_graph();
  auto outer = new_handle(graph, 1);
  cudaGraph_t outer_body = add_conditional(graph, outer, cudaGraphCondTypeWhile, 1)[0];
  auto inner = new_handle(outer_body, 1);
  capture_into(outer_body, [&] {
    decide<<<1, 1, 0, stream>>>(outer, 0, counts, 7);
    decide<<<1, 1, 0, stream>>>(inner, 1, nullptr, 0);
    add<<<3, 50, 0, stream>>>(data, 1000);
  });
  capture_into(add_conditional(outer_body, inner, cudaGraphCondTypeWhile, 1)[0], [&] {
    add<<<5, 33, 0, stream>>>(data, amount);
    decide<<<1, 1, 0, stream>>>(inner, 0, counts + 1, 5);
  });
  return graph;
}

int main(int count_of_words, char **) {
  CUDA(cudaStreamCreate(&stream));
  choose(cudaGraphCondTypeIf, 1, 0, 0);
  choose(cudaGraphCondTypeIf, 1, 1, 1);
  choose(cudaGraphCondTypeIf, 2, 0, 10);
  choose(cudaGraphCondTypeSwitch, 3, 2, 100);
  choose(cudaGraphCondTypeSwitch, 3, 3, 0);

  unsigned *data = zeros<unsigned>(4096), *counts = zeros<unsigned>(2);
  cudaGraphExec_t exec = instantiate(nested_loops(data, counts, 1));
  replay(exec, 7 * (3 + 5 * 2), 20);
  EXPECT(download(data, 1)[0] == 20 * 7035);
  // With an argument: the program's update must still succeed, though the kernels then run uncounted.
  if (count_of_words > 1) {
    cudaGraphExecUpdateResultInfo result;
    CUDA(cudaGraphExecUpdate(exec, nested_loops(data, counts, 2), &result));
    replay(exec, 5, 1);
    EXPECT(download(data, 1)[0] == 20 * 7035 + 7070);
  }
  finish("conditional");
}
