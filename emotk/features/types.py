"""The front ends, by the names that --type takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from emotk.features.cepstra import Mfcc, MfccLowSettings, MfccSettings
from emotk.features.encoder import Encoder, EncoderSettings
from emotk.features.front_end import AudioSettings, FrontEnd
from emotk.features.intonation import Intonation
from emotk.features.pauses import WithShortPauses
from emotk.features.pitch import F0, F0Settings, Pitch, TrackSettings
from emotk.features.prosody import Prosody, ProsodySettings
from emotk.features.voice import Voice


class FrontEndType(NamedTuple):
    settings: type[AudioSettings]
    make: Callable[[Any], FrontEnd]
    summary: str


TYPES = {
    "mfcc": FrontEndType(MfccSettings, Mfcc, "mel-frequency cepstra, with deltas"),
    "mfcc-low": FrontEndType(MfccLowSettings, Mfcc, "cepstra of the band of the pitch (Neiberg)"),
    "pitch": FrontEndType(F0Settings, Pitch, "log pitch and its delta, when voiced (Neiberg)"),
    "f0": FrontEndType(F0Settings, F0, "the pitch track in Hz"),
    "prosody": FrontEndType(
        ProsodySettings, Prosody, "pitch, energy, zero crossings and slope (Sethu)"
    ),
    "voice": FrontEndType(TrackSettings, Voice, "pitch, voice quality and spectral balance"),
    "intonation": FrontEndType(TrackSettings, Intonation, "contours of pitch and energy"),
    "encoder": FrontEndType(EncoderSettings, Encoder, "one vector from a pretrained encoder"),
}


def make_front_end(name: str, settings: AudioSettings) -> FrontEnd:
    front_end = TYPES[name].make(settings)
    return WithShortPauses(front_end, settings.max_pause) if settings.max_pause else front_end
