#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. For each line on the second serial port it runs /host/script, and
# answers with the exit status.
set -e
export PATH=/bin

# runc cannot pivot away from an initramfs, so move to a tmpfs first.
if [ -z "$1" ]; then
  busybox mkdir /next
  busybox mount -t tmpfs -o mode=755 root /next
  busybox cp -a /bin /lib /lib64 /etc /modules /init /next
  exec busybox switch_root /next /init moved
fi

/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /run /host /data /var
mkdir -m 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
for module in /modules/*.ko; do
  # One that needs an instruction which the emulated CPU lacks has a generic twin.
  insmod "$module" || true
done
mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144 host /host
mount -t ext4 /dev/vda /data
ip link set lo up

exec 3<>/dev/ttyS1
stty raw -echo <&3
echo ready >&3
while read -r _ <&3; do
  status=0
  # New files each time: a background process may still be writing to the last ones.
  rm -f /run/stdout /run/stderr
  cp /host/script /run/script
  sh -e /run/script </dev/null >/run/stdout 2>/run/stderr 3>&- || status=$?
  cp /run/stdout /run/stderr /host
  echo "$status" >&3
done
