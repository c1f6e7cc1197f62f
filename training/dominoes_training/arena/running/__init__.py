"""Cutting a contest into jobs, and playing them on one core or many."""
