"""Solving small games, and measuring what a best response wins from an agent."""
