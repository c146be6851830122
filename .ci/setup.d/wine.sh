#!/usr/bin/env bash
# Wine and the Windows build of PowerShell, for internal/testenv/wine, and the reference assemblies
# of .NET Framework, for internal/testenv/ps51.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
need_apt wine
need_debian wine wine64 binutils
tools=$STARPROV_TEST_TOOLS/wine
mkdir -p "$tools"

if [[ ! -f $tools/conda/powershell/powershell.exe ]]; then
  need_micromamba powershell
  micromamba create -q -y -p "$tools/conda" --platform win-64 -c conda-forge powershell=7.5.4
  # Wine cannot load the first, and the others slow down each search for a command.
  rm -rf "$tools"/conda/powershell/Modules/{CimCmdlets,PackageManagement,PowerShellGet,PSReadLine,Microsoft.PowerShell.PSResourceGet}
  cp "$tools/conda/powershell/pwsh.exe" "$tools/conda/powershell/powershell.exe"
fi

# One folder of this package is needed, and none of the hundreds of packages that it depends on.
if [[ ! -d $tools/framework ]]; then
  scratch=$(mktemp -d -p "$tools")
  download=(apt-get -qq -o APT::Sandbox::User=root download mono-devel)
  (cd "$scratch" && { "${download[@]}" || { apt-get -qq update && "${download[@]}"; }; })
  dpkg-deb --fsys-tarfile "$scratch"/mono-devel_*.deb | tar -x -C "$scratch" ./usr/lib/mono/4.6.2-api
  mv "$scratch/usr/lib/mono/4.6.2-api" "$tools/framework"
  rm -r "$scratch"
fi

# Each test machine is a copy of this installation.
if [[ ! -d $tools/template ]]; then
  export WINEPREFIX=$tools/draft WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
  rm -rf "$WINEPREFIX"
  offline env -u DISPLAY USER=Administrator sh -ec '
    wine wineboot --init
    wine winecfg -v win10
    wine reg add "HKCU\Software\Wine\Drivers" /v Graphics /d null /f
    wineserver --wait'
  # Wine's own files are 700 MB, which links save each copy.
  originals=$(echo /usr/lib/*/wine/x86_64-windows)
  find "$WINEPREFIX/drive_c" -type f -size +32k | while read -r copy; do
    if cmp -s "$originals/${copy##*/}" "$copy"; then ln -sf "$originals/${copy##*/}" "$copy"; fi
  done
  # Wine links Documents and the like to the real home.
  find "$WINEPREFIX/drive_c/users" -type l -delete -exec mkdir {} ';'
  # Go programs get random bytes from a library that Wine 8 lacks.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$WINEPREFIX/random.def"
  random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -e $random ]] || ld -mi386pep --shared -e 0 "$WINEPREFIX/random.def" -o "$random"
  rm -f "$WINEPREFIX/random.def" "$WINEPREFIX/wineserver"
  mv "$WINEPREFIX" "$tools/template"
fi
