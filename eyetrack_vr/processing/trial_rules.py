"""How annotations cut a recording into trials."""

from dataclasses import dataclass

from eyetrack_vr.errors import InputError

LONGEST_EPOCH_S = 600.0


@dataclass(frozen=True, kw_only=True)
class TrialRules:
    """The labels of the annotations that make trials.

    >>> TrialRules(start="stimulus", window_s=(-0.5, 2.0)).window_s
    (-0.5, 2.0)
    """

    start: str = "trial_start"
    end: str = "trial_end"
    window_s: tuple[float, float] | None = None  # from each `start`, in place of `end`
    onset: str | None = None  # inside each trial: latencies and epochs count from it, and not from `start`
    baseline_s: float = 0.2  # before the onset, for the pupil

    def __post_init__(self) -> None:
        if self.window_s and not -LONGEST_EPOCH_S <= self.window_s[0] < self.window_s[1] <= LONGEST_EPOCH_S:
            raise InputError(f"a trial's window must begin before it ends, within {LONGEST_EPOCH_S:g} s of its label")
        if not 0 < self.baseline_s <= LONGEST_EPOCH_S:
            raise InputError(f"the baseline must last between 0 and {LONGEST_EPOCH_S:g} s, not {self.baseline_s:g}")
