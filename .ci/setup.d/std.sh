#!/usr/bin/env bash
# The programs that @std's operations are tested against, and the virtual machine of the full tests.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
need_debian cron procps tzdata unzip zip xz-utils gnupg python3-pip python3-venv zypper pacman-package-manager

machine=$STARPROV_TEST_TOOLS/machine
[[ ${STARPROV_TEST_FULL:-} == 1 && ! -d $machine ]] || exit 0
need_debian qemu-system-x86 mmdebstrap e2fsprogs
rm -rf "$machine.new"
mkdir -p "$machine.new"
# The packages come from where this machine's do.
sources=()
for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
  [[ ! -s $file ]] || sources+=("$file")
done
mmdebstrap --quiet --variant=apt --include=linux-image-cloud-amd64,tiny-initramfs,systemd-sysv,udev,dbus,openssh-server,sudo,kmod,procps,cron,tzdata \
  "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$machine.new/root" "${sources[@]}"
cd "$machine.new"
ssh-keygen -q -t ed25519 -N '' -C test -f key
chroot root useradd -m -p '*' deploy
install -D -m 644 key.pub root/home/deploy/.ssh/authorized_keys
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/deploy
echo machine >root/etc/hostname
printf '127.0.0.1 localhost\n127.0.1.1 machine\n' >root/etc/hosts
echo '/dev/vda / ext4 defaults 0 0' >root/etc/fstab
printf '[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n' >root/etc/systemd/network/test.network
systemctl --root root enable systemd-networkd
chroot root mktirfs -o /initrd -m no -M no --include-modules=virtio_pci,virtio_blk "$(ls root/lib/modules)"
mv root/initrd initrd
cp root/boot/vmlinuz-* kernel
mke2fs -q -t ext4 -d root disk 1G
rm -rf --one-file-system root
mv "$machine.new" "$machine"
