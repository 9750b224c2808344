# shellcheck shell=bash disable=SC2154
# Steps are queued, and then submitted together through $cmd, on at most $nj processes. A step that
# is up to date is skipped. The queue is the file jobs/queue.

# step COMMAND...: queue a command of emotk or any other program. See `run-step --help`.
step() {
  printf '%s\0' "$#" "$@" >>jobs/queue
}

# and_then COMMAND...: add a command to the job's last step, if it has one. The step is run or skipped
# as a whole, so it can remove a large intermediate file and still count as up to date.
and_then() {
  step '&&' "$@"
}

# job: begin another job. A job's steps run in order, and jobs run side by side.
job() {
  printf '%s\0' 0 >>jobs/queue
}

# submit [--local] [--split-em auto|true|false] NAME: run the queue and wait. Logs are log/NAME.N.log.
submit() {
  emotk submit-steps --cmd "$cmd" --nj "$nj" "$@"
}

# parts FOLDER: the shards or folds that split-data wrote there, as FOLDER/1, FOLDER/2 and so on.
parts() {
  seq -f "$1/%g" "$(<"$1/count")"
}

# shard_count DIR: $nj, or the number of utterances in the data directory DIR if that is smaller.
shard_count() {
  head -n "$nj" "$1/utt2spk" | grep -c ''
}
