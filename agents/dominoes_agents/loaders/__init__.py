"""Turning a name, a file, an object or a program into an agent."""
