"""The diarizers, the model and the cache that a project's settings stand for."""

import logging
import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from pysnid.diarization.method import Diarizer
from pysnid.formats.model import is_model, load_model, model_digest
from pysnid.identification.model import Model
from pysnid.methods import method_from, method_options
from pysnid.pipelines.voice_model import choose_scorer, ready
from pysnid.store.cache import Cache
from pysnid.store.folders import CACHE, DECISIONS
from pysnid.store.records import Recording, SourceOptions
from pysnid.store.store import Store
from pysnid.voice.scorer import NETWORK_SETTING, Scorer

logger = logging.getLogger(__name__)


class Methods:
    """Each is loaded when it is first needed. `model` takes the place of the project's own."""

    def __init__(self, store: Store, model: Model | None = None) -> None:
        self._store, self._given_model = store, model
        self._diarizers: dict[object, Diarizer] = {}

    @property
    def cache(self) -> Cache:
        return Cache(Path(self._store.settings.cache or self._store.folder / CACHE))

    def options(self, recording: Recording) -> SourceOptions:
        return self._store.sources.get(recording.source, SourceOptions())

    def diarizer(self, options: SourceOptions) -> Diarizer:
        if (key := tuple(options.method.items())) not in self._diarizers:
            diarizer = self._with_settings(options.method)
            if diarizer.name != "paper":  # That compares no voiceprints, so nothing is fetched.
                diarizer = replace(diarizer, scorer=self._with_network(diarizer.scorer))
            self._diarizers[key] = diarizer
        return self._diarizers[key]

    @cached_property
    def linker(self) -> Scorer:
        """The scorer that compares recordings. It is that of the source that was given last."""
        options = next(reversed(self._store.sources.values()), SourceOptions())
        return self._with_network(self._with_settings(options.method).scorer)

    @property
    def has_model(self) -> bool:
        folder = self._store.settings.singers
        return bool(self._given_model or (folder and is_model(Path(folder))))

    @cached_property
    def model_digest(self) -> str:
        """It is empty if there is no model, or if the project's cannot be reached."""
        if self._given_model:
            return uuid.uuid4().hex  # It may have changed in any way since the last run.
        if not (folder := self._store.settings.singers):
            return ""
        if self.has_model:
            return model_digest(Path(folder))[:16]
        logger.warning(
            "%s: the model of the singers is not there, so the names that came from it stay as "
            "they were. Put the model back, or give --singers with its new place, or --singers "
            "none",
            folder,
        )
        return ""

    @property
    def model(self) -> Model | None:
        if self._given_model or not self.model_digest:
            return self._given_model
        return _load_model(self._store.settings.singers, self.model_digest)

    def is_current(self, recording: Recording, key: str) -> bool:
        """Whether its analysis had these inputs, and any model that is at hand."""
        analysed, _, model = recording.analysed.partition(" ")
        is_same = analysed == key and self.model_digest in ("", model)
        return is_same and self._store.has_blob(recording.hypothesis)

    def note_analysed(self, recording: Recording, key: str) -> None:
        recording.analysed = f"{key} {self.model_digest}".strip()

    def _with_settings(self, settings: Mapping[str, str]) -> Diarizer:
        numbered = {name: (text, 0) for name, text in settings.items()}
        diarizer: Diarizer = method_from(
            "diarization", None, numbered, self._store.folder / DECISIONS
        )
        return diarizer

    def _with_network(self, scorer: Scorer) -> Scorer:
        settings = self._store.settings
        chosen = choose_scorer(scorer, None, settings.voice_model or None, self.model)
        settings.voice_model = chosen.network
        return ready(chosen)


def changed_settings(diarizer: Diarizer) -> dict[str, str]:
    """Pick the settings that are not the defaults, so that the others follow an upgrade."""
    defaults = method_options(method_from("diarization", diarizer.name, {}, Path()))
    defaults["method"] = "default"
    options = method_options(diarizer)
    del options[NETWORK_SETTING]
    return {name: text for name, text in options.items() if defaults.get(name) != text}


@lru_cache(maxsize=1)
def _load_model(folder: str, digest: str) -> Model:
    return load_model(folder)
