#!/usr/bin/env bash
# one_node_slurm.sh FOLDER COMMAND…   runs COMMAND beside a private one-node SLURM.
# It has its own mounts, network, host name and processes, so it cannot see or change another
# SLURM, and everything that it started ends with it. It needs root.
set -euo pipefail
if [ $$ -ne 1 ]; then
    exec unshare --mount --net --uts --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi
home=$1
shift
hostname localhost
ip link set lo up
# glibc resolves no IPv4 name unless there is an address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mkdir -p "$home"/{etc,state,spool}
# Snakemake's plugin drops SLURM_CONF from its jobs, so the file must be at the default path.
mount --bind "$home/etc" /etc/slurm
mount -t tmpfs tmpfs /run
mkdir /run/munge
mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file "$home/munge.log" --seed-file /run/munge/seed
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$home/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=pmi2
MinJobAge=3600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd
srun true
"$@"
