#!/usr/bin/env bash
# The ISL Meeting Corpus experiment of Neiberg, Elenius and Laskowski (2006): Tables 2 and 6.
# Without --corpus it runs on a small synthetic corpus, as a demonstration.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/neiberg.sh
. "$steps/neiberg.sh"

begin "$@"
final=sets/1                 # trains on the development set, tests on the evaluation set
halves=(halves/1 halves/2)   # each trains on one half of the development set, tests on the other
dev=halves/both              # their scores, joined

if stage 1 "majority labels; evaluation set and two development halves, by meeting"; then
  import_or_generate isl
  split_sets() {
    run-step split-data --test-share 0.37 --by session --seed "$seed" data sets
    run-step split-data --folds 2 --by session --seed "$seed" sets/1/train halves
  }
  job split_sets
  job shard data shards
  submit sets
fi

text=
[[ ! -e data/text ]] || text=ngram

if stage 2 "MFCC, MFCC-low at three frame rates, and pitch"; then
  neiberg_features 16000 mfcc "${low_streams[@]}" pitch
fi

if stage 3 "GMMs on each development half"; then
  gmm_ubm halves halves/{1,2}/{mfcc,low10,low25,low50,pitch}
fi

# trigrams TRIAL
trigrams() {
  run-step train-ngram --order 3 --smoothing katz "$1/train/text" "$1/train/utt2label" "$1/ngram/model.h5"
  for set in train test; do run-step score "$1/ngram/model.h5" "$1/$set/text" "$1/ngram/$set.tsv"; done
}

if [[ $text ]] && stage 4 "3-grams of words and human noises"; then
  for trial in "${halves[@]}" "$final"; do job trigrams "$trial"; done
  submit ngrams
fi

# cross_wise STREAM
cross_wise() {
  for set in train test; do pool "$set" halves/both "$1" halves/{1,2}; done
  judge "halves/both/$1" test
}

if stage 5 "cross-wise test, which chooses MFCC-low"; then
  for set in train test; do
    mkdir -p "$dev/$set"
    sort halves/{1,2}/"$set"/utt2label | publish "$dev/$set/utt2label"
  done
  for stream in mfcc "${low_streams[@]}" pitch $text; do job cross_wise "$stream"; done
  run_here cross-wise
fi

if stage 6 "new GMMs on the whole development set"; then
  low=$(best_low "$dev" test)
  gmm_ubm final "$final"/{mfcc,"$low",pitch}
fi

# combination PRIORS NAME STREAM...: section 5. One matrix, from each half's models on their own
# training data, serves the cross-wise test and the evaluation set.
combination() {
  local name=$2 scores=("${@:3}")
  combine "$1" halves/both "$name" train "${scores[@]}"
  judge "halves/both/$name" test --in-sample
  scores=("${scores[@]/#/sets/1/}")
  run-step fuse --apply "halves/both/$name/fuser.h5" "${scores[@]/%//test.tsv}" "sets/1/$name/test.tsv"
  judge "sets/1/$name" test
}

if stage 7 "combinations, and the test on the evaluation set"; then
  low=$(best_low "$dev" test)
  for priors in equal training; do
    job combination "$priors" "acoustic-$priors" mfcc "$low" pitch
    [[ -z $text ]] || job combination "$priors" "all-$priors" mfcc "$low" pitch ngram
  done
  for stream in mfcc "$low" pitch $text; do job judge "$final/$stream" test; done
  run_here combine
fi

# classifiers TITLE TRIAL LOW_STREAM...
classifiers() {
  local at=$2 stream lows=()
  for stream in "${@:3}"; do lows+=("MFCC-low ${stream#low} ms=$at/$stream/test.json"); done
  table "$1" \
    "Random with equal priors=$at/mfcc/test.json#random_equal_priors" \
    "MFCC=$at/mfcc/test.json" \
    "${lows[@]}" \
    "Pitch=$at/pitch/test.json" \
    ${text:+"3-gram=$at/ngram/test.json"} \
    "Acoustic combination=$at/acoustic-equal/test.json" \
    ${text:+"Acoustic + 3-gram combination=$at/all-equal/test.json"} \
    "Random using priors=$at/mfcc/test.json#random_using_priors" \
    "Acoustic comb. using priors=$at/acoustic-training/test.json" \
    ${text:+"Acoustic + 3-gram comb. using priors=$at/all-training/test.json"}
}

tables() {
  table "Table 2: the corpus" --show class-counts \
    "Development=$dev/mfcc/test.json" "Evaluation=$final/mfcc/test.json"
  classifiers "Development set, cross-wise" "$dev" "${low_streams[@]}"
  paragraph "The combinations are in-sample here: their matrix was estimated on these utterances."
  classifiers "Table 6: evaluation set" "$final" "$low"
  [[ $text ]] || paragraph "The corpus has no transcripts, so there are no 3-grams."
}

if stage 8 "results"; then
  low=$(best_low "$dev" test)
  results "Neiberg et al. 2006: the ISL Meeting Corpus experiment" tables \
    ${text:+"Acoustic + 3-gram combination=$final/all-equal/test.json"} \
    "Acoustic combination=$final/acoustic-equal/test.json" "MFCC=$final/mfcc/test.json" \
    "MFCC-low=$final/$low/test.json" "Pitch=$final/pitch/test.json" ${text:+"3-gram=$final/ngram/test.json"}
fi
