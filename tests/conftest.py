import os

# The tests run side by side, and threads that compete for a core are far slower than one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
