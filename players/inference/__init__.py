"""The inference server, which runs the networks of all workers on one GPU, and the workers' client for it.

A request passes through these modules in order:

1. `client`: a worker encodes its MCTS leaves and sends them in one message, without importing torch.
2. `server`: the server's socket and main loop.
3. `service`: dynamic batching, which queues the requests and merges them into forward passes.
4. `tiling`: groups the positions of a forward pass by network.
5. `runners`: copies inputs to the device and outputs back, and replays CUDA graphs.
6. `stacks`: runs one forward pass for many networks of the same architecture, called a *stack*.

`residency` decides which weights stay on the device, `stateless` separates a network's weights from its architecture,
and `speed` measures throughput, to compare a device with the CPU.

An *input row* is one position's network inputs, flattened. An *output row* is 61 policy logits and then the value.
"""
