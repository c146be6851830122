#!/usr/bin/env bash
# What stands in for Windows in internal/testenv/winhost: PowerShell, pyspnego to accept logins, and a Kerberos
# KDC. pywinrm is the independent client that keeps it honest.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
status=0
need_debian python3-winrm krb5-kdc krb5-admin-server krb5-user util-linux mount || status=1
need_conda windows pwsh powershell pyspnego python-gssapi pykrb5
exit "$status"
