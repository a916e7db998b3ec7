"""The errors and warnings that kernelopt raises."""


class KernelOptError(Exception):
    """Base of every error that kernelopt raises on purpose."""


class InputError(KernelOptError, ValueError):
    """The data or a parameter cannot be used as given."""


class IndefiniteKernelError(InputError):
    """A matrix with a negative eigenvalue was given where a kernel is needed."""


class BackendError(InputError):
    """The chosen back end cannot take this problem."""


class TooLargeError(BackendError):
    """The job would not fit in memory, and was refused before it started."""


class NotCertifiedWarning(UserWarning):
    """A solve ended without proving its answer to the tolerance asked for."""
