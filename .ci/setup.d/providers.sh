#!/usr/bin/env bash
# Real provider binaries, a mock of AWS, a Kubernetes API server, and OpenTofu, whose state files
# the tests import.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

# The providers are installed as a mirror, so what shows that they are there is not in bin/.
need_providers() {
  local provider packages=() missing=''
  for provider; do
    packages+=("terraform-provider-$provider")
    [[ -d $STARPROV_TEST_TOOLS/providers/plugins/registry.terraform.io/hashicorp/${provider/=//} ]] || missing=yes
  done
  [[ -z $missing ]] || need_conda providers none "${packages[@]}"
}

need_providers aws=6.46.0 kubernetes=3.1.0 local=2.9.0 postgresql=1.26.0 random=3.9.0 restapi=3.0.0 tls=4.3.0
# conda-forge files every provider under hashicorp.
mirror=$STARPROV_TEST_TOOLS/providers/plugins/registry.terraform.io
if [[ ! -d $mirror/cyrilgdn/postgresql ]]; then
  as_root mkdir -p "$mirror/cyrilgdn"
  as_root cp -al "$mirror/hashicorp/postgresql" "$mirror/cyrilgdn/"
fi
need_conda kubernetes kube-apiserver kubernetes-server=1.34.3 etcd
need_conda opentofu tofu opentofu=1.11.5
need_root moto # the tests that use moto run only in a network of their own
need_conda moto moto_server moto=5.1.22 flask flask-cors
