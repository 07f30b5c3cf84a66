"""Custom (user-defined) networks: importing a user's class, exporting it, and running exported models.

An *exported model* is a `torch.export`, TorchScript or ONNX file, which holds a network's graph as well as its weights.
"""
