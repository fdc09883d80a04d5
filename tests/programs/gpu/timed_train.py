"""Runs corpus/train.py with stopwatches, for the benchmark. Usage: python timed_train.py kernels|nsight REPEAT

It prints "layer T ms" for the first layer's forward pass in each of REPEAT steps; with `nsight`, the profiler is on
only there. With `kernels` it goes on to REPEAT windows of ten steps, and prints for each kernel in each window
"kernel WINDOW LAUNCHES NANOSECONDS NAME".
"""
import collections
import pathlib
import runpy
import sys
import time

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

WINDOW_STEPS = 10
under_nsight, repeat = sys.argv[1] == "nsight", int(sys.argv[2])
# The first step loads the kernels.
first_window_step = 1 + repeat
step, first_layer, started, window = 0, None, 0.0, None


def is_timed(module):
    global first_layer
    if first_layer is None and isinstance(module, torch.nn.TransformerEncoderLayer):
        first_layer = module
    return module is first_layer and 0 < step < first_window_step


def before_forward(module, _inputs):
    global started
    if is_timed(module):
        torch.cuda.synchronize()
        if under_nsight:
            torch.cuda.profiler.start()
        started = time.perf_counter()


def after_forward(module, _inputs, _output):
    if is_timed(module):
        torch.cuda.synchronize()
        print(f"layer {(time.perf_counter() - started) * 1e3:.4f} ms", flush=True)
        if under_nsight:
            torch.cuda.profiler.stop()


def print_kernels(number, events):
    launches, nanoseconds = collections.Counter(), collections.Counter()
    for event in events:
        if event.device_type() == torch.autograd.DeviceType.CUDA and not event.name().startswith("Mem"):
            name = torch._C._demangle(event.name().split("_warpcount_")[0])
            launches[name] += 1
            nanoseconds[name] += event.duration_ns()
    for name in launches:
        print("kernel", number, launches[name], nanoseconds[name], name)


def after_step(*_):
    global step, window
    step += 1
    number, within = divmod(step - first_window_step, WINDOW_STEPS)
    if number < 0 or within:
        return
    if under_nsight:
        sys.exit()
    # The last launches are drained a moment after they have finished, and that belongs to their window.
    torch.cuda.synchronize()
    time.sleep(0.02)
    if window:
        window.stop()
        print_kernels(number - 1, window.profiler.kineto_results.events())
    if number < repeat:
        window = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        window.start()


register_module_forward_pre_hook(before_forward)
register_module_forward_hook(after_forward)
register_optimizer_step_post_hook(after_step)
script = pathlib.Path(__file__).parents[2] / "corpus" / "train.py"
sys.argv = [str(script), str(first_window_step + repeat * WINDOW_STEPS)]
runpy.run_path(str(script))
