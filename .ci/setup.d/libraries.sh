#!/usr/bin/env bash
# What git libraries, @std and the language server are tested against.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
need_debian git openssh-server openssh-client curl wget busybox sudo iproute2 util-linux systemd dnf rpm createrepo-c neovim

# cloud-init would take over this machine's next boot, so it is only unpacked, with the packages that
# it lacks here. The tests copy it into their throwaway roots.
layer=$STARPROV_TEST_TOOLS/cloud-init
[[ ! -d $layer ]] || exit 0
rm -rf "$layer.new"
download_debian "$layer.new/debs" cloud-init
for deb in "$layer.new"/debs/*.deb; do
  dpkg-deb --extract "$deb" "$layer.new/root"
done
rm -r "$layer.new/debs"
mv "$layer.new" "$layer"
