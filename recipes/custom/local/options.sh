# shellcheck shell=bash disable=SC2034
# Sourced by run.sh: the options for other corpora, systems and tests than the default ones.

test_corpus=()  # PATH: train on all of --corpus, and test on this one
layout=auto  # The corpus's layout, as prepare-data names it
url=  # Where to download the corpus, if there is no --corpus
md5=  # The checksum of that download
name=  # The corpus's name in the title
target=()  # Predict these rated columns, such as arousal,valence, in place of the label
raters=  # The columns of several raters, such as 'rater*'
levels=  # What the levels of a corpus's folders name, such as speaker,label
noises=  # PATH: a folder of your own noises, for the augmented copies
rooms=  # PATH: a folder of your own room impulse responses, for the augmented copies
system=classic  # classic|encoder|neiberg: no pretrained model, a frozen encoder, or the paper's GMMs
streams=()  # Streams of conf/ to use in place of the system's own, such as mfcc,voice; or none
vectors=()  # PATH: NAME=FILE adds your own features, a vector an utterance, as a stream
use_text=false  # Fuse a model of the transcripts too
encoder=openai/whisper-small  # The encoder: a name on the hub, or a folder
precision=  # int8|float32: the encoder's arithmetic; int8 where it can be
num_gauss=512  # Neiberg: Gaussians for the cepstral streams
pitch_gauss=64  # Neiberg: Gaussians for pitch
num_iters=10  # Neiberg: passes of EM
mfcc_low_top=300  # Neiberg: upper edge of MFCC-low in Hz; the paper's conclusion proposes 600
split_em=auto  # auto|true|false: Neiberg: split each pass of EM into jobs; auto does from 500 MB of features
by=()  # Break the result down by these columns, such as gender
robustness=false  # Also test under noise, babble, rooms, equalisers, telephones and codecs

# What stages 1, 2 and 3 depend on, beside run.sh's own options. conf_files are the streams' files.
corpus_options=(corpus test_corpus labels target layout url md5 raters levels column audio_dir channel noises rooms)
stream_options=(system streams conf_files vectors encoder precision mfcc_low_top)
training_options=(use_text num_gauss pitch_gauss num_iters)
