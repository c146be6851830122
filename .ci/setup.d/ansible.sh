#!/usr/bin/env bash
# Ansible, whose templates jinja(...) is compared with. The package "ansible" adds ipaddr and its kin to ansible-core.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

need_conda ansible ansible-playbook ansible-core=2.20 ansible=13 netaddr
