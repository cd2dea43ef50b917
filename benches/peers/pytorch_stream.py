"""Adds one to pinned memory by way of a GPU, in pieces on four streams, once for each line of input."""

import sys

import torch

PIECE = (32 << 20) // 4
device, length = f"cuda:{sys.argv[1]}", int(sys.argv[2]) // 4
values = torch.zeros(length, pin_memory=True)
lanes = [(torch.cuda.Stream(device), torch.empty(PIECE, device=device)) for _ in range(4)]

for runs, _line in enumerate(sys.stdin, start=1):
    for index, piece in enumerate(values.split(PIECE)):
        stream, buffer = lanes[index % len(lanes)]
        with torch.cuda.stream(stream):
            part = buffer[: len(piece)]
            part.copy_(piece, non_blocking=True)
            part.add_(1.0)
            piece.copy_(part, non_blocking=True)
    torch.cuda.synchronize(device)
    if values[0] != runs or values[-1] != runs:
        sys.exit("PyTorch's result is wrong")
    print(flush=True)
