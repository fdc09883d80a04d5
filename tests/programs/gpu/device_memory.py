"""Runs a PyTorch script, then prints "device BYTES". Usage: python device_memory.py SCRIPT [ARGUMENT...]

That is the memory in use on the GPU, less PyTorch's own pool, whose size differs from run to run.
"""
import runpy
import sys

import torch

sys.argv.pop(0)
runpy.run_path(sys.argv[0])
free, total = torch.cuda.mem_get_info()
print("device", total - free - torch.cuda.memory_reserved())
