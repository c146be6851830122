#!/usr/bin/env bash
# The virtual machine of the full tests: a kernel, an initial RAM disk, a disk with Debian on it, and its keys.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

[[ ${STARPROV_TEST_FULL:-} == 1 ]] || exit 0
need_apt mmdebstrap
need_debian qemu-system-x86 mmdebstrap e2fsprogs
machine=$STARPROV_TEST_TOOLS/machine
[[ ! -d $machine ]] || exit 0
rm -rf --one-file-system "$machine.new"
mkdir -p "$machine.new"
cd "$machine.new"

# The packages come from where this machine's do.
sources=()
for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
  [[ ! -s $file ]] || sources+=("$file")
done
packages=linux-image-cloud-amd64,tiny-initramfs,systemd-sysv,udev,dbus,openssh-server,sudo,kmod,procps,cron,tzdata,e2fsprogs
mmdebstrap --quiet --variant=apt --include=$packages "$(. /etc/os-release && echo "$VERSION_CODENAME")" root "${sources[@]}"

ssh-keygen -q -t ed25519 -N '' -C test -f key
chroot root useradd -m -p '*' deploy
install -D -m 644 key.pub root/home/deploy/.ssh/authorized_keys
install -D -m 644 key.pub root/root/.ssh/authorized_keys
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/deploy
echo machine >root/etc/hostname
printf '127.0.0.1 localhost\n127.0.1.1 machine\n' >root/etc/hosts
rm -f root/etc/resolv.conf
echo '/dev/vda / ext4 defaults 0 0' >root/etc/fstab
printf '[Match]\nName=eth0\n[Network]\nAddress=10.0.2.15/24\n' >root/etc/systemd/network/test.network
systemctl --quiet --root root enable systemd-networkd
chroot root mktirfs -o /initrd -m no -M no --include-modules=virtio_pci,virtio_blk,virtio_net "$(ls root/lib/modules)"
mv root/initrd initrd
cp root/boot/vmlinuz-* kernel
cp root/etc/ssh/ssh_host_ed25519_key.pub host_key.pub
mke2fs -q -t ext4 -d root disk 1G
rm -rf --one-file-system root
mv "$machine.new" "$machine"
