"""The handle of a background preparation."""

import time

from texelrt import _native

_POLLING_INTERVAL_SECONDS = 0.01


class Preparation:
    """The work that `InferenceSession.prepare_async` started. It continues until it is complete or cancelled."""

    def __init__(self, preparation: _native.Preparation) -> None:
        self._preparation = preparation

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self._preparation.progress

    def is_complete(self) -> bool:
        """Raises the preparation's error if it failed or was cancelled."""
        return self._preparation.advance()

    def wait(self) -> None:
        while not self.is_complete():
            time.sleep(_POLLING_INTERVAL_SECONDS)

    def cancel(self) -> None:
        """Returns when the work has stopped."""
        self._preparation.cancel()
