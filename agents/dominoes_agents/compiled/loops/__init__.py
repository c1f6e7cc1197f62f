"""The engine's round loop with bots in the seats, for each of its three uses."""
