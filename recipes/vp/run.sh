#!/usr/bin/env bash
# The Voice Provider experiment of Neiberg, Elenius and Laskowski (2006): Tables 1 and 3 to 5.
# Without --corpus it runs on a small synthetic corpus, as a demonstration.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/neiberg.sh
. "$steps/neiberg.sh"

neutral=neutral; option neutral '.+' "The label that stands for the paper's neutral"
emphatic=emphatic; option emphatic '.+' "The label that stands for its emphatic"
negative=negative; option negative '.+' "The label that stands for its negative"
begin "$@"
sets=sets/1

if stage 1 "development and evaluation sets that share no session"; then
  import_or_generate vp
  job run-step split-data --test-share 0.46 --by session --seed "$seed" data sets
  job shard data shards
  submit sets
fi

if stage 2 "MFCC, MFCC-low at three frame rates, and pitch, at 8 kHz"; then
  neiberg_features 8000 mfcc "${low_streams[@]}" pitch
fi

if stage 3 "root GMM and one adapted GMM a class"; then
  gmm_ubm gmms "$sets"/{mfcc,low10,low25,low50,pitch}
fi

if stage 4 "MFCC-low chosen on the training set; the acoustic combination"; then
  for stream in "${low_streams[@]}"; do job judge "$sets/$stream" train --in-sample; done
  run_here choose
  low=$(best_low "$sets" train)
  for priors in equal training; do job combine "$priors" "$sets" "$priors" train mfcc "$low" pitch; done
  run_here combine
fi

# two_classes TITLE NUMBER
two_classes() {
  table "$1" \
    "Random with equal priors=$sets/equal/table$2.json#random_equal_priors" \
    "Acoustic combination=$sets/equal/table$2.json" \
    "Random using priors=$sets/training/table$2.json#random_using_priors" \
    "Acoustic comb. using priors=$sets/training/table$2.json"
}

tables() {
  table "Table 1: the material" --show class-counts \
    "Development=$sets/$low/train.json" "Evaluation=$sets/mfcc/test.json"
  table "Table 3: all classes" \
    "Random with equal priors=$sets/mfcc/test.json#random_equal_priors" \
    "MFCC=$sets/mfcc/test.json" \
    "MFCC-low ${low#low} ms=$sets/$low/test.json" \
    "Pitch=$sets/pitch/test.json" \
    "Acoustic combination=$sets/equal/test.json" \
    "Random using priors=$sets/mfcc/test.json#random_using_priors" \
    "Acoustic comb. using priors=$sets/training/test.json"
  if $has_paper_classes; then
    two_classes "Table 4: neutral and emphatic against negative" 4
    two_classes "Table 5: neutral against emphatic and negative" 5
  else
    paragraph "Tables 4 and 5 need three classes, named by --neutral, --emphatic and --negative."
  fi
}

if stage 5 "results"; then
  low=$(best_low "$sets" train)
  for system in mfcc "$low" pitch equal training; do job judge "$sets/$system" test; done
  has_paper_classes=false
  if [[ $(cut -d' ' -f2- data/utt2label | sort -u) == $(printf '%s\n' "$neutral" "$emphatic" "$negative" | sort) ]]; then
    has_paper_classes=true
    for system in "$sets"/{equal,training}; do
      job judge "$system" test --merge "$neutral=$neutral,$emphatic" --json "$system/table4.json"
      job judge "$system" test --merge "$negative=$emphatic,$negative" --json "$system/table5.json"
    done
  fi
  run_here evaluate
  results "Neiberg et al. 2006: the Voice Provider experiment" tables \
    "Acoustic combination=$sets/equal/test.json" "With training priors=$sets/training/test.json" \
    "MFCC=$sets/mfcc/test.json" "MFCC-low=$sets/$low/test.json" "Pitch=$sets/pitch/test.json"
fi
