# shellcheck shell=bash disable=SC2034
# How recipes run their jobs. Changing this file is all that moves them to a cluster:
#   cmd="run-jobs --backend slurm --partition short --mem 1G"
#   cmd="/opt/kaldi/egs/wsj/s5/utils/queue.pl --mem 1G"
cmd=run-jobs  # The job runner
nj=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)  # Shards, and the most jobs at once
