"""One exception for each kind of the library's errors."""


class Error(RuntimeError):
    """The base of the library's errors."""


class InvalidError(Error, ValueError):
    """A damaged model or file, a bad input or a bad option. The session stays usable."""


class UnsupportedError(Error):
    """A valid model that this library, or this device, cannot run."""


class DeviceError(Error):
    """The device is missing, out of memory or lost."""


class CancelledError(Error):
    """A run or a preparation was cancelled. The session stays usable."""
