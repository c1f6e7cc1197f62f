"""This package has the environments in which the caller plays every seat."""
