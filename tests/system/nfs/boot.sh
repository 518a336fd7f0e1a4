#!/bin/bash
# The first process of a User Mode Linux that runs over this machine's files.
# It mounts one NFS export twice, with a cache each, and runs $PYTHON on $PROGRAM.
set -eu
trap 'echo o >/proc/sysrq-trigger; sleep 60' EXIT
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
here=${0%/*}

mount -t proc proc /proc
mount -t sysfs sysfs /sys
for folder in /run /mnt /var/lib; do mount -t tmpfs tmpfs "$folder"; done
ln -s /proc/self/fd /dev/fd
mkdir -p /mnt/{disk,login,node} /run/lib/modules /var/lib/nfs/{rpc_pipefs,v4recovery}
touch /var/lib/nfs/etab
hostname login
ip link set lo up

ln -s "/usr/lib/uml/modules/$(uname -r)" /run/lib/modules/
modprobe --dirname /run --all nfsd nfsv4
# With leases, the server would tell one mount what the other does.
echo 0 >/proc/sys/fs/leases-enable
mount /dev/ubda /mnt/disk
mount -t nfsd nfsd /proc/fs/nfsd
exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check 127.0.0.1:/mnt/disk
rpc.mountd --no-nfs-version 3
rpc.nfsd --no-nfs-version 3 --grace-time 10
for folder in /mnt/login /mnt/node; do
    mount -t nfs -o vers=4.2,nosharecache 127.0.0.1:/ "$folder"
done

cd "$here/../../.."
HOME=/mnt/login TMPDIR=/run PATH=$here/bin:$PATH "$PYTHON" "$here/$PROGRAM"
