# shellcheck shell=bash disable=SC2154
# Features of the whole corpus, in shards: feats/STREAM.N.h5, listed together in feats/STREAM.scp.

# shard FOLDER OUT: cut a data directory into as many shards as there are jobs, or utterances.
shard() {
  local size
  size=$(wc -l <"$1/utt2spk")
  run-step split-data --shards $((nj < size ? nj : size)) "$1" "$2"
}

# feats_of STREAM SHARD: the specifier that writes one shard's features.
feats_of() {
  echo "h5,scp:feats/$1.${2##*/}.h5,feats/$1.${2##*/}.scp"
}

# extract STREAM OPTIONS...: queue extract-feats for each shard.
extract() {
  local part
  for part in $(trials shards); do
    job run-step extract-feats "${@:2}" "$part" "$(feats_of "$1" "$part")"
  done
}

# list_shards STREAM...
list_shards() {
  local stream part
  for stream; do
    for part in $(trials shards); do cat "feats/$stream.${part##*/}.scp"; done | publish "feats/$stream.scp"
  done
}
