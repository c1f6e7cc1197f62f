"""All that knows Numba, and the plain tools of compiled code. Nothing here knows dominoes.

Much of it uses Numba's private parts: see "Raising a ceiling" in docs/architecture.md.
"""
