"""Neural networks: input encodings, architectures, checkpoint reading, validation and fast inference."""
