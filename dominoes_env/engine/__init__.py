"""The rules, written once, as compiled functions over bit sets. Internal, and trusting: callers
validate.
"""
