"""The environments in which the caller plays every seat."""
