"""The inference server, which runs the networks of all workers on one GPU, and the workers' client for it.

A request passes through these modules in order:

    client.py    a worker encodes its leaves, and sends them in one message       (no torch)
    server.py    the server's socket and main loop
    service.py   queues the requests, and merges them into forward passes
    tiling.py    arranges a pass's positions by network                           (pure)
    runners.py   copies a pass to the device and back, and replays CUDA graphs
    stacks.py    the forward pass of many networks that have one architecture

`residency.py` decides which weights are on the device, `stateless.py` separates a network's weights from its
architecture, and `checks.py` holds a device to the CPU's results.
"""
