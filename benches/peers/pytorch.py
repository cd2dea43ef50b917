"""Runs the benchmark's saxpy as PyTorch's own axpy. compare/raw/peer.rs has the protocol."""

import struct
import sys

import torch

source, sink = sys.stdin.buffer, sys.stdout.buffer
device = f"cuda:{sys.argv[1]}"


def numbers() -> list[int]:
    return [int(word) for word in source.readline().split()]


def tensor(length: int) -> torch.Tensor:
    return torch.frombuffer(bytearray(source.read(4 * length)), dtype=torch.float32).to(device)


_shape, uniform, lengths = numbers(), numbers(), numbers()
(a,) = struct.unpack("f", struct.pack("I", uniform[0]))
x, y = map(tensor, lengths)
while request := numbers():
    if len(request) == 2:
        for _ in range(request[0]):
            for _ in range(request[1]):
                y.add_(x, alpha=a)
            torch.cuda.synchronize(device)
        sink.write(b"\n")
    else:
        sink.write(y.cpu().numpy().tobytes())
    sink.flush()
