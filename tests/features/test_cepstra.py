import kaldi_native_fbank as knf
import numpy as np
import pytest
import scipy.signal
import soundfile
from helpers import voice

from emotk.errors import EmotkError
from emotk.features.cepstra import Mfcc, MfccLowSettings, MfccSettings

STATIC = {"rasta": False, "delta_order": 0}


def kaldi_cepstra(samples, settings):
    options = knf.MfccOptions()
    frame, mel = options.frame_opts, options.mel_opts
    frame.samp_freq, frame.dither, frame.window_type = settings.sample_rate, 0, "hamming"
    frame.frame_length_ms, frame.frame_shift_ms = settings.frame_length, settings.frame_shift
    mel.num_bins, mel.low_freq, mel.high_freq = (
        settings.num_filters,
        settings.low_freq,
        settings.high_freq,
    )
    options.use_energy, options.cepstral_lifter = False, 0
    computer = knf.OnlineMfcc(options)
    computer.accept_waveform(settings.sample_rate, (samples * 32768).tolist())
    computer.input_finished()
    return np.roll([computer.get_frame(at) for at in range(computer.num_frames_ready)], -1, axis=1)


@pytest.mark.parametrize(
    "settings",
    [
        MfccSettings(**STATIC),
        MfccSettings(sample_rate=8000, **STATIC),
        MfccSettings(sample_rate=22050, frame_length=40, low_freq=0, **STATIC),
        MfccLowSettings(frame_length=64, frame_shift=25, **STATIC),
        MfccLowSettings(frame_length=128, frame_shift=50, high_freq=600, **STATIC),
    ],
)
def test_cepstra_are_kaldis(settings):
    samples = voice(rate=settings.sample_rate) + np.float32(0.01)
    ours = Mfcc(settings).extract([samples]).values
    np.testing.assert_allclose(ours, kaldi_cepstra(samples, settings), atol=0.01)


def test_cepstra_of_real_speech_are_kaldis(real_data):
    samples, _ = soundfile.read(real_data / "emodb/wav/03a01Fa.wav", dtype="float32")
    settings = MfccSettings(**STATIC)
    ours = Mfcc(settings).extract([samples]).values
    np.testing.assert_allclose(ours, kaldi_cepstra(samples, settings), atol=0.005)


def test_presets_are_the_papers():
    narrow, wide = MfccSettings(sample_rate=8000), MfccSettings()
    assert (narrow.num_filters, narrow.low_freq, narrow.high_freq) == (24, 300, 3400)
    assert (wide.num_filters, wide.low_freq, wide.high_freq) == (26, 300, 8000)
    assert MfccSettings(sample_rate=11025).high_freq == 5512.5


def slope(columns):
    padded = np.pad(columns, [(2, 2), (0, 0)], mode="edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10


def test_the_papers_39_values():
    samples = np.tile(voice(), 8)
    static = Mfcc(MfccSettings(**STATIC)).extract([samples]).values.astype(float)
    numerator = [0.2, 0.1, 0, -0.1, -0.2]
    _, state = scipy.signal.lfilter(numerator, 1, static[:4, :12], axis=0, zi=np.zeros((4, 12)))
    static[4:, :12], _ = scipy.signal.lfilter(
        numerator, [1, -0.94], static[4:, :12], axis=0, zi=state
    )
    static[:4, :12] = 0
    expected = np.hstack([static, slope(static), slope(slope(static))])
    np.testing.assert_allclose(Mfcc(MfccSettings()).extract([samples]).values, expected, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_short_frames_are_padded_until_no_low_filter_is_empty(rate):
    front_end = Mfcc(MfccLowSettings(sample_rate=rate, num_ceps=23, **STATIC))
    noise = np.random.default_rng(0).normal(0, 0.1, rate).astype(np.float32)
    quiet, loud = (front_end.extract([noise * gain]).values for gain in (1, 2))
    # An empty filter would not follow the gain, which would then leak from c0 into the cepstra.
    np.testing.assert_allclose(quiet[:, :-1], loud[:, :-1], atol=1e-3)


@pytest.mark.parametrize("settings", [MfccSettings(), MfccLowSettings()])
def test_blocks_and_dc_offset_do_not_matter(settings):
    samples, front_end = voice(), Mfcc(settings)
    pieces = np.split(samples + np.float32(0.125), [1, 300, 301, 5000])
    whole = front_end.extract([samples]).values
    np.testing.assert_allclose(front_end.extract(pieces).values, whole, atol=0.02)


@pytest.mark.parametrize(
    ("samples", "frames"), [(0, 0), (160, 0), (409, 1), (1000, 4), (16000, 98)]
)
@pytest.mark.parametrize("level", [0, 1])
def test_degenerate_audio_gives_finite_frames(samples, frames, level):
    clipped = level * np.sign(np.sin(np.arange(samples, dtype=np.float32)))
    features = Mfcc(MfccSettings()).extract([clipped]).values
    assert features.shape == (frames, 39)
    assert np.isfinite(features).all()


def test_a_band_over_nyquist_is_refused_with_a_value_that_would_do():
    with pytest.raises(EmotkError, match="at most 4000"):
        MfccSettings(sample_rate=8000, high_freq=8000)
