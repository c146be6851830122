#!/usr/bin/env bash
# Ansible, whose templates jinja(...) is compared with. The package "ansible" adds ipaddr and its kin to ansible-core.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

status=0
need_conda ansible ansible-playbook ansible-core=2.20 ansible=13 netaddr || status=1

# Debian's own, whose modules ansible_module(...) also runs. It is only unpacked: test hosts share this machine's files,
# and must have no Ansible.
need_debian python3 python3-apt
debian=$STARPROV_TEST_TOOLS/ansible-debian
if [[ ! -e $debian/whole ]]; then
  need_apt ansible-core ansible
  mkdir -p "$debian"
  cd "$debian"
  apt-get -qq download ansible-core ansible || { apt-get -qq update && apt-get -qq download ansible-core ansible; }
  dpkg-deb -x ansible-core_*.deb .
  dpkg-deb --fsys-tarfile ansible_*.deb | tar -x --wildcards '*/ansible_collections/'{community/general,ansible/posix}
  rm ./*.deb
  touch whole
fi
exit "$status"
