"""Hand-written solvers. They see kernels only as `Gram`s, and know nothing of CVXPY."""
