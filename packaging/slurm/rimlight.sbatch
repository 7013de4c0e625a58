#!/bin/bash
# Runs one daemon for each task. All use the same settings file, such as config/worker.ini:
#
#     sbatch --ntasks=4 --gpus-per-task=1 rimlight.sbatch worker.ini
#
# `scancel --signal=TERM JOB` lets each daemon finish its frames. If one daemon dies, the others
# keep running.
#SBATCH --job-name=rimlight
#SBATCH --signal=TERM@30
set -euo pipefail

# shellcheck disable=SC2016 # each task expands these for itself
srun --kill-on-bad-exit=0 --wait=0 --label bash -c \
  'exec rimlightd --config "$0" --serve "ipc://${TMPDIR:-/tmp}/rimlight-$SLURM_JOB_ID-$SLURM_PROCID"' "$1"
