"""The move-scoring network: its inputs and its forward pass."""
