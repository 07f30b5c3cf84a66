"""The inference service, which gives every search its evaluator, and the code that runs networks on a GPU.

`service` is the entry point. It runs a network on the CPU (`loading`), or on a `device.Device`, of which there are two:

- `client`: a tournament's worker sends its MCTS leaves to the GPU's `server` process, without importing torch.
- `local_device`: self-play drives the GPU from its own process.

Either way, a batch then passes through these modules in order:

1. `batcher`: dynamic batching, which queues the requests and merges them into forward passes.
2. `tiling`: groups the positions of a forward pass by network.
3. `runners`: copies inputs to the device and outputs back, and replays CUDA graphs.
4. `stacks`: runs one forward pass for many networks of the same architecture, called a *stack*.

`residency` decides which weights stay on the device, `stateless` separates a network's weights from its architecture,
and `speed` measures throughput, to compare a device with the CPU.

An *input row* is one position's network inputs, flattened. An *output row* is 61 policy logits and then the value.
"""
