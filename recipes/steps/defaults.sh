# shellcheck shell=bash disable=SC2034
# Sourced first by every recipe: the site's settings, and the options that all recipes have.

steps=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$steps/../cmd.sh"
. "$steps/../path.sh"

corpus=()  # PATH: the corpus, in its own layout, as a table or as a data directory. May be repeated
labels=()  # Keep only these labels, and perhaps rename them: sadness,anger=hot anger
column=()  # NAME=HEADING says which column of a table is the path, label and so on
audio_dir=()  # PATH: the folder that holds a table's audio
channel=  # The audio channel to use, counted from 0
exp=exp/$(basename "$(CDPATH='' cd "$(dirname "$0")" && pwd)")  # The experiment folder
stage=0  # The first stage to run
stop_stage=99  # The last stage to run
seed=0  # The seed of splits and training
