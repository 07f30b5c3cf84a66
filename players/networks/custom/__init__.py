"""Custom networks: importing a user's class, exporting it, and running torch exports, TorchScript and ONNX."""
