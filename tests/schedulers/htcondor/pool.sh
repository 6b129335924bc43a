#!/bin/bash
# Run DIR/script against a throw-away HTCondor pool: pool.sh ROOT DIR, as root. ROOT is a Debian tree with HTCondor.
# The pool has namespaces of its own. Loopback is its only interface, and its processes end with the script.
set -euo pipefail
if [ $$ != 1 ]; then
  exec unshare --net --uts --pid --mount-proc --kill-child bash "$0" "$@"
fi
root=$1
cd "$2"
ip link set lo up
ip addr add 127.0.0.2/8 dev lo  # unused, but getaddrinfo(AI_ADDRCONFIG) fails with 127.0.0.1 alone
hostname head
echo "127.0.0.1 head localhost" >hosts
echo "alice:x:2001:2001::/mnt:/bin/bash" >passwd
mkdir log spool execute
cat >condor_config <<'END'
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = /mnt
LOCK = /mnt/log
RUN = /mnt/log
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
USE_SHARED_PORT = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = *
ALLOW_WRITE = alice@*, condor@*
ALLOW_DAEMON = $(ALLOW_WRITE)
ALLOW_NEGOTIATOR = $(ALLOW_WRITE)
ALLOW_ADMINISTRATOR = $(ALLOW_WRITE)
BASE_CGROUP =
RUNBENCHMARKS = false
NUM_CPUS = 64
MEMORY = 262144
MACHINE_RESOURCE_GPUs = GPU-0 GPU-1 GPU-2 GPU-3
use FEATURE : PartitionableSlot
# No job inherits the slot of another, whose size would then depend on timing.
CLAIM_WORKLIFE = 0
UPDATE_INTERVAL = 1
SCHEDD_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
END
chown -R 2001 .
mkdir -p "$root/mnt"
for file in hosts passwd; do touch "$root/etc/$file"; mount --bind $file "$root/etc/$file"; done
mount --bind . "$root/mnt"
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/tmp"
chroot --userspec=2001:2001 "$root" env -iC /mnt PATH=/usr/sbin:/usr/bin CONDOR_CONFIG=/mnt/condor_config bash -euc '
  condor_master -f &
  until condor_q &>/dev/null; do kill -0 $!; sleep 0.2; done
  source ./script'
