"""The front ends, by the names that --type takes."""

from collections.abc import Callable, Mapping
from typing import Any

from emotk.errors import EmotkError
from emotk.features.cepstra import Mfcc, MfccLowSettings, MfccSettings
from emotk.features.encoder import Encoder, EncoderSettings
from emotk.features.front_end import AudioSettings, FrontEnd
from emotk.features.intonation import Intonation
from emotk.features.pauses import WithShortPauses
from emotk.features.pitch import F0, F0Settings, Pitch, PitchSettings
from emotk.features.prosody import Prosody, ProsodySettings
from emotk.features.voice import Voice, VoiceSettings

TYPES: dict[str, tuple[type[AudioSettings], Callable[[Any], FrontEnd]]] = {
    "mfcc": (MfccSettings, Mfcc),
    "mfcc-low": (MfccLowSettings, Mfcc),
    "pitch": (PitchSettings, Pitch),
    "f0": (F0Settings, F0),
    "prosody": (ProsodySettings, Prosody),
    "voice": (VoiceSettings, Voice),
    "intonation": (VoiceSettings, Intonation),
    "encoder": (EncoderSettings, Encoder),
}


def make_front_end(kind: str, settings: AudioSettings) -> FrontEnd:
    front_end = TYPES[kind][1](settings)
    return WithShortPauses(front_end, settings.max_pause) if settings.max_pause else front_end


def front_end_of(options: Mapping[str, Any]) -> FrontEnd:
    """Make a front end from `type` and its settings, under the names that lineage has."""
    settings = dict(options)
    if (kind := settings.pop("type", None)) not in TYPES:
        raise EmotkError(f"the type {kind!r} is not one of {', '.join(TYPES)}.")
    return make_front_end(kind, TYPES[kind][0].from_options(settings))
