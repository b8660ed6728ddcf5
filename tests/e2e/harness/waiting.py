"""Tests wait for a condition, never for a length of time."""

import time

# Long enough for a sanitized build on a busy machine. Only a failing test waits this long.
PATIENCE = 20


def wait_for(condition, what, patience=PATIENCE):
    """The first true result of `condition`. `what` names it, as text or a function that gives text."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.01)
    return result
