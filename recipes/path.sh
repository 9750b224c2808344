# shellcheck shell=bash
# Every recipe and every job sources this first. Put your site's environment here: modules, TMPDIR,
# the folder of sph2pipe. Cluster runners pass no other variable than PATH to their jobs.
export LC_COLLATE=C
