#!/bin/sh
# Installs what the provider tests run: real provider binaries, a mock of AWS, a Kubernetes API
# server, and OpenTofu, whose state files the tests import.
set -eu
tools=${STARPROV_TEST_TOOLS:-/var/cache/starprov-test}

# install NAME PACKAGE... makes the environment NAME, unless it was made from the same packages.
install() {
	prefix=$tools/$1
	shift
	[ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ] || return 0
	rm -rf "$prefix"
	micromamba create -q -y -p "$prefix" -c conda-forge "$@"
	echo "$*" >"$prefix/.installed"
}

install providers terraform-provider-aws=6.46.0 terraform-provider-kubernetes=3.1.0 \
	terraform-provider-random=3.9.0 terraform-provider-local=2.9.0 terraform-provider-tls=4.3.0
install moto moto=5.1.22 flask flask-cors
install kubernetes kubernetes-server=1.34.3 etcd
[ -x "$tools/peers/bin/tofu" ] || install opentofu opentofu=1.11.5
