"""cuDNN's convolutions, normalisations, recurrent networks and attention, and PyTorch's own fused attention."""

from functools import partial

import torch
from on_torch import backward, named, noise, signs_like, synchronize
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

__all__ = ["cases", "named", "synchronize"]

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f64": torch.float64}
LAYERS = {
    "stem": (partial(nn.Conv2d, 3, 64, 7, 2, 3), (5, 3, 131, 117)),
    "3x3": (partial(nn.Conv2d, 64, 96, 3, 1, 1), (7, 64, 45, 51)),
    "1x1": (partial(nn.Conv2d, 136, 264, 1), (9, 136, 23, 19)),
    "strided": (partial(nn.Conv2d, 37, 53, 5, 2, 1), (6, 37, 61, 43)),
    "dilated": (partial(nn.Conv2d, 32, 40, 3, dilation=3), (3, 32, 71, 67)),
    "grouped": (partial(nn.Conv2d, 64, 128, 3, groups=8), (5, 64, 39, 41)),
    "depthwise": (partial(nn.Conv2d, 72, 72, 5, groups=72), (5, 72, 57, 33)),
    "transposed": (partial(nn.ConvTranspose2d, 48, 24, 4, 2, 1), (5, 48, 29, 31)),
    "volume": (partial(nn.Conv3d, 16, 24, 3), (3, 16, 13, 27, 21)),
    "batch_norm": (partial(nn.BatchNorm2d, 72), (11, 72, 37, 41)),
    "small_batch_norm": (partial(nn.BatchNorm2d, 200), (13, 200, 7, 5)),
}


def layer(make, shape, dtype, channels_last):
    module = make().to("cuda", dtype)
    module.weight.data = signs_like(module.weight)
    batch = signs_like(torch.empty(shape, device="cuda", dtype=dtype))
    if channels_last:
        layout = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
        module.to(memory_format=layout)
        batch = batch.to(memory_format=layout)
    backward(module(batch.requires_grad_()))


def recurrent(kind, dtype):
    module = kind(72, 136, num_layers=2, bidirectional=True, dropout=0.1).to("cuda", dtype)
    lengths = torch.randint(1, 24, (45,))
    batch = noise(23, 45, 72, dtype=dtype, grad=True)
    backward(module(nn.utils.rnn.pack_padded_sequence(batch, lengths, enforce_sorted=False))[0].data)
    backward(module(batch)[0])


def attention(backend, dtype, width, causal):
    query = noise(3, 5, 777, width, dtype=dtype, grad=True)
    key, value = (noise(3, 5, 777 if causal else 1031, width, dtype=dtype, grad=True) for _ in range(2))
    with sdpa_kernel(backend):
        backward(nn.functional.scaled_dot_product_attention(query, key, value, is_causal=causal))


def connectionist_loss():
    scores = noise(150, 33, 41, grad=True).log_softmax(2)
    lengths = torch.randint(1, 60, (33,), dtype=torch.int32)
    targets = torch.randint(1, 41, (int(lengths.sum()),), dtype=torch.int32)
    steps = torch.full((33,), 150, dtype=torch.int32)
    backward(nn.functional.ctc_loss(scores, targets.cuda(), steps.cuda(), lengths.cuda()))


def cases():
    backends = {
        "cudnn": SDPBackend.CUDNN_ATTENTION,
        "flash": SDPBackend.FLASH_ATTENTION,
        "efficient": SDPBackend.EFFICIENT_ATTENTION,
    }
    for name, backend in backends.items():
        for kind, width, causal in [("f16", 64, True), ("bf16", 128, False)]:
            yield f"{name}_attention-{kind}", partial(attention, backend, TYPES[kind], width, causal)
    yield "efficient_attention-f32", partial(attention, SDPBackend.EFFICIENT_ATTENTION, torch.float32, 40, True)
    for module, kind in [(nn.LSTM, "f32"), (nn.LSTM, "f16"), (nn.GRU, "f32"), (nn.GRU, "f16"), (nn.RNN, "f64")]:
        yield f"{module.__name__}-{kind}", partial(recurrent, module, TYPES[kind])
    yield "connectionist_loss", connectionist_loss
    for kind, channels_last in [("f32", False), ("f16", True), ("bf16", False), ("f32", True), ("f64", False)]:
        for name, (make, shape) in LAYERS.items():
            suffix = "-channels_last" if channels_last else ""
            yield f"{name}-{kind}{suffix}", partial(layer, make, shape, TYPES[kind], channels_last)
