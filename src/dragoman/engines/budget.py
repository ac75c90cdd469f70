"""The time that a training job may take."""

from dataclasses import dataclass, replace

from dragoman.kernels import clock


@dataclass(frozen=True)
class Budget:
    """A time limit, and the work after training that must fit inside it. `Budget()` has no limit.

    Time goes by the wall clock, except that it stands still while a first run compiles its kernels.
    """

    deadline: float | None = None  # by `clock.now`
    # The trained model must translate this many source words before the deadline. They are counted in words
    # because only the engine can tell how long they will take.
    reserved_words: int = 0

    @classmethod
    def from_minutes(cls, minutes: float | None, started: float) -> "Budget":
        """Return a budget that ends `minutes` after the clock showed `started`, or never."""
        return cls(None if minutes is None else started + 60 * minutes)

    def remaining(self) -> float | None:
        """Return the seconds that are left, and at least one, or None if there is no limit."""
        if self.deadline is None:
            return None
        return max(1.0, self.deadline - clock.now())

    def allows(self, seconds: float) -> bool:
        """Return whether work that starts now and takes this long would end in time."""
        return self.deadline is None or clock.now() + seconds < self.deadline

    def is_spent(self) -> bool:
        """Return whether the time is up."""
        return not self.allows(0)

    def share(self, fraction: float) -> "Budget":
        """Return the budget of a subtask that may take this fraction of the remaining time."""
        if self.deadline is None:
            return Budget()
        now = clock.now()
        return Budget(now + fraction * (self.deadline - now))

    def reserve(self, words: int) -> "Budget":
        """Return a budget that also keeps time back for translating this many words after training."""
        return replace(self, reserved_words=self.reserved_words + words)
