"""This package solves small games, and measures what a best response wins from an agent."""
