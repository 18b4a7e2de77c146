#!/bin/bash
# Runs Quern in a Slurm allocation: the gateway on its first node, and an agent on each. Arguments go to
# quern-gateway, which must be on the PATH, at the same place on every node. See docs/deployment.md.
#
#   sbatch --nodes 4 --exclusive --time 2:00:00 deploy/quern.sbatch
#
#SBATCH --job-name=quern
#SBATCH --output=quern-%j.log
#SBATCH --ntasks-per-node=1
#SBATCH --no-kill
#SBATCH --signal=B:TERM@60
set -euo pipefail

folder=$PWD/quern-$SLURM_JOB_ID
(
    umask 077
    mkdir -p "$folder"
    od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$folder/token"
)
echo "quern: the token is in $folder/token"

export QUERN_DATA=${QUERN_DATA:-$folder/data} QUERN_LISTEN=${QUERN_LISTEN:-0.0.0.0:0}
hosts=$(scontrol show hostnames | paste -sd,)
# The gateway takes this shell's place, so that Slurm's signals reach it.
exec quern-gateway --hosts "$hosts" --token-file "$folder/token" "$@" > >(sed -u "s|//0.0.0.0:|//$HOSTNAME:|")
