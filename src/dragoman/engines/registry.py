"""The engines: one `EngineSpec` for each. Code above the seam asks these, and never names an engine."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class EngineSpec:
    """An engine whose models are folders. Its modules are imported only when they are needed."""

    name: str
    module: str  # has `load(folder, options) -> Engine`
    extra: str | None = None  # what translating needs installed


ENGINES = {
    spec.name: spec
    for spec in (
        EngineSpec(name="phrase", module="dragoman.engines.phrase.engine"),
        EngineSpec(name="transformer", module="dragoman.engines.neural.engine", extra="runtime"),
        EngineSpec(name="lstm", module="dragoman.engines.neural.engine", extra="neural"),
        EngineSpec(name="gru", module="dragoman.engines.neural.engine", extra="neural"),
        EngineSpec(name="combined", module="dragoman.engines.combination.engine", extra="runtime"),
        EngineSpec(name="pretrained", module="dragoman.engines.pretrained.engine", extra="hub"),
    )
}
