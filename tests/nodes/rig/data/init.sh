#!/bin/sh
# A node's first process, alone in new namespaces: init.sh DISK USR_LOCAL. It does an initramfs's work.
set -eu
disk=$1 usr_local=$2

mount -o bind "$disk" "$disk"
cd "$disk"
mount -o bind,ro /usr usr
mount -o bind,ro "$usr_local" usr/local
for folder in dev run; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mount -t tmpfs tmpfs tmp

# No disk, console or kernel log of the machine is within a node's reach.
for device in null zero full random urandom tty fd stdin stdout stderr; do cp -a /dev/$device dev; done
for device in console kmsg; do ln -s null dev/$device; done
mkdir dev/shm
mount --mkdir -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# Nor are its kernel settings, except those of the network, which are the namespace's own.
mount -t proc proc proc
mount -o bind proc/sys proc/sys
mount -o bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
pretend() {
  echo "$2" >run/pretended
  mount -o bind run/pretended "proc/sys/$1"
  rm run/pretended
}
pretend kernel/random/boot_id "$(cat proc/sys/kernel/random/uuid)"
# The kubelet gives up unless it finds these values, or can set them.
pretend kernel/keys/root_maxbytes 25000000
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0

mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
mount --mkdir -t cgroup -o none,name=systemd cgroup sys/fs/cgroup/systemd
cut -d: -f2 proc/self/cgroup | grep -v -e = -e '^$' | while read -r controllers; do
  mount --mkdir -t cgroup -o "$controllers" cgroup "sys/fs/cgroup/$controllers"
done

pivot_root . .
umount -l .
cd /
mount --make-rshared /

hostname -F /etc/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward
ip -batch /etc/network.ip

# The units and generators in /usr are meant for the whole machine, so systemd must not find them.
exec env -i container=unwedge SYSTEMD_UNIT_PATH=/etc/systemd/system SYSTEMD_GENERATOR_PATH=/nowhere \
  /usr/lib/systemd/systemd --unit=multi-user.target systemd.legacy_systemd_cgroup_controller=1
