"""Benchmarks. Run them on an otherwise idle machine; docs/performance.md gives the method."""
