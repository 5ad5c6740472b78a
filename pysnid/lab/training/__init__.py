"""Training the sound network. Only this package needs PyTorch, from the `train` extra."""
