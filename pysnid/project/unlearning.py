"""Take a person who is being forgotten out of a model, under whatever name it has learned them."""

from pysnid.errors import UserError
from pysnid.identification.model import Model
from pysnid.names import name_key
from pysnid.pipelines.identification import tape_id
from pysnid.pipelines.tracks import night_id
from pysnid.store.erasure import Subject, sung_by
from pysnid.store.records import Recording
from pysnid.store.store import Store


def without_subject(model: Model, store: Store, subject: Subject) -> Model:
    """Remove whoever has one of their names, and unlearn their singing from everyone else.

    A model that knows nothing of them is returned as it is.
    """
    keys = set(map(name_key, subject.names))
    sung = {}
    for recording in store.recordings.values():
        if spans := sung_by(store, recording, subject):
            sung[_id_in_models(store, recording)] = spans

    def is_theirs(recording: str, middle: int) -> bool:
        return any(span.start <= middle <= span.end for span in sung.get(recording, ()))

    for name, singer in list(model.singers.items()):
        clips = [clip for clip in singer.clips if is_theirs(*clip.origin.place)]
        # An earlier release noted which songs it learned, but not what each of them added.
        unlisted_songs = singer.songs - {clip.origin.place for clip in clips}
        if name_key(name) in keys or any(is_theirs(*song) for song in unlisted_songs):
            model = model.without(name)
        elif clips:
            try:
                model = model.without_clips(name, [clip.id for clip in clips])
            except UserError:  # These clips cannot be separated from the rest of that voice.
                model = model.without(name)
    return model


def _id_in_models(store: Store, recording: Recording) -> str:
    first = recording.files[0]
    if store.is_night:
        return night_id(first.name, recording.file_spans[0].duration)
    return tape_id(first.content or recording.label, first.channel)
