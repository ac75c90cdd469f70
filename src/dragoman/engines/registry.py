"""The engines: one `EngineSpec` for each. Code above the seam asks these, and never names an engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from dragoman.engines.job import EngineSettings, EngineTrainer

Languages = tuple[str, str] | None  # the source and the target, where they are known
# An exporter gets the engine's files, the path to write and the model's languages.
Exporter = Callable[[Path, Path, Languages], None]
# An importer gets the other tool's file, the folder to write and the languages that the user gave.
# It returns the model's languages.
Importer = Callable[[Path, Path, Languages], tuple[str | None, str | None]]


@dataclass(frozen=True, kw_only=True)
class EngineSpec:
    """An engine whose models are folders. Its code is named in strings, and imported only when needed."""

    name: str
    module: str  # has `load(folder, options) -> Engine`
    extra: str | None = None  # what translating and exporting need installed
    parts: tuple[str, ...] = ()  # the engines that it is made of; each has a subfolder of its name

    trainer: str | None = None  # the module that is its `EngineTrainer`, if that is not `module`
    training_extra: str | None = None  # what training needs installed
    settings: str = "dragoman.engines.job:EngineSettings"  # the class of its settings
    trains_in_steps: bool = False  # It goes on until its steps or its time are used up.
    can_fine_tune: bool = False  # One of its models can be the base of another.
    needs_base: bool = False  # It only fine-tunes, and never starts from nothing.
    can_train_simultaneous: bool = False  # It has the settings `simultaneous` and `wait`.
    can_train_distributed: bool = False  # Its trainer is a `DistributedTrainer`.
    uses_mono: bool = True  # It gains from text in the target language alone.
    back_translator: str | None = None  # the engine that turns such text into pairs, if it needs pairs
    quick_settings: Mapping[str, object] = field(default_factory=dict)  # its own, when it back-translates

    exporters: Mapping[str, str] = field(default_factory=dict)  # an `Exporter` for each format
    importers: Mapping[str, str] = field(default_factory=dict)  # an `Importer` for each format

    def components(self) -> list["EngineSpec"]:
        """Return the engines that are trained to make one of its models: its parts, or else itself."""
        return [ENGINES[name] for name in self.parts] or [self]

    def load_trainer(self) -> "EngineTrainer":
        """Import the module that trains the engine."""
        return cast("EngineTrainer", resolve_name(f"{self.trainer or self.module}:"))

    def load_settings_class(self) -> type["EngineSettings"]:
        """Import the class of the engine's settings."""
        return cast("type[EngineSettings]", resolve_name(self.settings))

    def load_exporter(self, format_name: str) -> Exporter:
        """Import the function that writes the engine's models in one of its `exporters`' formats."""
        return cast("Exporter", resolve_name(self.exporters[format_name]))

    def load_importer(self, format_name: str) -> Importer:
        """Import the function that reads models in one of its `importers`' formats."""
        return cast("Importer", resolve_name(self.importers[format_name]))


_PHRASE = EngineSpec(
    name="phrase",
    module="dragoman.engines.phrase.engine",
    trainer="dragoman.engines.phrase.training",
    settings="dragoman.engines.phrase.settings:PhraseSettings",
    quick_settings={"tuning_rounds": 2},
    exporters={"moses": "dragoman.engines.phrase.moses.exporting:export_moses"},
    importers={"moses": "dragoman.engines.phrase.moses.importing:import_moses"},
)
_LSTM = EngineSpec(
    name="lstm",
    module="dragoman.engines.neural.engine",
    extra="neural",
    trainer="dragoman.engines.neural.training",
    training_extra="neural",
    settings="dragoman.engines.neural.settings:RecurrentSettings",
    trains_in_steps=True,
    can_fine_tune=True,
    can_train_distributed=True,
    back_translator="phrase",  # It is ready in seconds, and leaves no word out.
)
_GRU = replace(_LSTM, name="gru")
_TRANSFORMER = replace(
    _LSTM,
    name="transformer",
    extra="runtime",
    settings="dragoman.engines.neural.settings:TransformerSettings",
    can_train_simultaneous=True,
    exporters={
        "ctranslate2": "dragoman.engines.neural.compiling:export_ctranslate2",
        "argos": "dragoman.engines.neural.argos:export_argos",
    },
)
# This engine runs and fine-tunes the models that are named `hub:NAME`.
HUB_ENGINE = EngineSpec(
    name="pretrained",
    module="dragoman.engines.pretrained.engine",
    extra="hub",
    trainer="dragoman.engines.pretrained.training",
    training_extra="hub",
    settings="dragoman.engines.neural.settings:PretrainedSettings",
    trains_in_steps=True,
    can_fine_tune=True,
    needs_base=True,
    uses_mono=False,
)
_COMBINED = EngineSpec(
    name="combined",
    module="dragoman.engines.combination.engine",
    extra="runtime",
    parts=("phrase", "transformer"),
    training_extra="neural",
)

ENGINES = {spec.name: spec for spec in (_PHRASE, _TRANSFORMER, _LSTM, _GRU, HUB_ENGINE, _COMBINED)}
