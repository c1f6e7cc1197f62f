"""This package holds all uses of Numba and the basic tools of compiled code, but no rules.

Much of it uses Numba's private parts: see "Raising a ceiling" in docs/architecture.md.
"""
