"""The inference server, which runs the networks of all workers on one GPU, and the workers' client for it.

A request passes through these modules in order:

1. `client`: a worker encodes its leaves, and sends them in one message. It needs no torch.
2. `server`: the server's socket and main loop.
3. `service`: queues the requests, and merges them into forward passes.
4. `tiling`: arranges a pass's positions by network.
5. `runners`: copies a pass to the device and back, and replays CUDA graphs.
6. `stacks`: the forward pass of many networks that have one architecture.

`residency` decides which weights are on the device, `stateless` separates a network's weights from its architecture,
and `speed` times a device against the CPU.
"""
