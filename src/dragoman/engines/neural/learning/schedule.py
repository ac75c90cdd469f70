"""The learning rate at each step."""

import math

from dragoman.engines.neural.planning import Plan

_SHARE_OF_DECAY = 0.7
_SGD_HALVINGS = 5


def learning_rate(plan: Plan, step: int, progress: float) -> float:
    """Steps count from 1, and progress from 0 to 1."""
    warmth = min(1.0, step / plan.warmup_steps)
    if plan.optimiser == "adam":
        return plan.learning_rate * min(warmth, math.sqrt(plan.warmup_steps / step))
    if plan.optimiser == "sgd":  # OpenNMT's default: halved again and again through the second half
        halvings = max(0, math.floor((2 * progress - 1) * _SGD_HALVINGS) + 1)
        return plan.learning_rate * warmth * 0.5**halvings
    return plan.learning_rate * warmth * min(1.0, (1 - progress) / _SHARE_OF_DECAY)
