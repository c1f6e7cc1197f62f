"""The compiled half of the agents. Internal, and trusting: callers validate.

A bot here gets a `Table`, which is public, and its own hand; only the loops that run whole games
hold a `State`.
"""
