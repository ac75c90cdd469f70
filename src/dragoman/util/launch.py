"""This process's place among those that `torchrun` started."""

import os
from typing import NamedTuple


class Place(NamedTuple):
    rank: int = 0
    processes: int = 1
    rank_here: int = 0  # on this machine
    processes_here: int = 1


def place() -> Place:
    # A cluster may set WORLD_SIZE and RANK for any job, so only torchrun's own variable counts.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return Place()
    return Place(
        *(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"))
    )
