"""CREMA-D's importer, and the recipe that builds the starter, on generated speech."""

from itertools import count
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import voice, write
from tiny_recipes import run

from emotk import api
from emotk.data.directory import read_data_dir

_SEEDS = count()
PITCHES = {"ANG": 1.8, "HAP": 1.4, "NEU": 1.0, "SAD": 0.8}


def write_voice(path, pitch=1.0, repeats=1, subtype=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.tile(voice(next(_SEEDS), pitch=pitch), repeats), 16000, subtype)


def write_cremad(actors=4):
    """Listeners to the voice hear the first actor's sadness as neutral. With the face they don't."""
    votes = ['"","A","D","F","H","N","S","fileName","meanEmoResp"']
    people = ["ActorID,Age,Sex,Race,Ethnicity"]
    for actor in range(1001, 1001 + actors):
        people.append(f"{actor},{20 + 9 * (actor % 4)},{['Male', 'Female'][actor % 2]},Asian,No")
        for code, pitch in PITCHES.items():
            write_voice(f"cremad/AudioWAV/{(name := f'{actor}_IEO_{code}_XX')}.wav", pitch)
            heard = "N" if (actor, code) == (1001, "SAD") else code[0]
            for first, chosen in ((100000, heard), (200000, code[0])):
                cells = ",".join(str(8 * (e == chosen) + 2 * (e == "F")) for e in "ADFHNS")
                votes.append(f'"{first + len(votes)}",{cells},"{name}",55.5')
    write("cremad/processedResults/tabulatedVotes.csv", "\n".join(votes))
    write("cremad/VideoDemographics.csv", "\n".join(people))


def test_cremad_has_the_intended_label_and_what_listeners_heard_in_the_voice(emotk):
    write_cremad(2)
    emotk("prepare-data", "cremad", "cremad", "data")
    data = read_data_dir("data")
    own = {name: column["1001_IEO_SAD_XX"] for name, column in data.columns.items()}
    assert (own["label"], own["heard"], own["share_neutral"]) == ("sadness", "neutral", "0.800")
    assert (own["age"], own["sex"], own["text"]) == ("29", "Female", "It's eleven o'clock.")
    assert {each.speaker for each in data.utterances} == {"1001", "1002"}


@pytest.mark.slow
def test_the_recipe_builds_a_model_for_conversation(emotk):
    from encoders.test_encoder import write_whisper  # which skips without the encoder extra

    write_whisper(), write_cremad()
    for speaker in ("03", "08"):
        for code, pitch in zip("WFNT", PITCHES.values(), strict=True):
            write_voice(f"emodb/wav/{speaker}a01{code}a.wav", pitch)
    for number in range(6):
        write_voice(f"cv/language{number}/clips/{number}.mp3")
        write_voice(f"libri/{number}-1-1.flac", repeats=12, subtype="PCM_24")
        write_voice(f"ocean/WAVE/SPEAKER{number}/{number}.WAV")
    corpora = "--emodb emodb --cremad cremad --common-voice cv --librispeech libri"
    options = f"{corpora} --speechocean ocean --encoder model --nj 1 --exp e"
    printed = run("starter", options, XDG_CACHE_HOME=str(Path("cache").absolute())).stdout
    assert "cremad: 15 utterances" in printed
    assert all(group in printed for group in ("Female", "20-29", "Asian"))
    assert "neutral 85%" in emotk("show-info", "e/model.h5").out
    assert api.load_model("e/model.h5").cutoffs.keys() == {"anger", "happiness", "sadness"}
