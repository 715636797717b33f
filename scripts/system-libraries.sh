#!/bin/sh
# Open3D links to graphics libraries even when it draws nothing, and a plain server lacks them.
# `sapwood eval pose` draws its images with OSMesa.
# Usage: system-libraries.sh PYTHON
set -eu
[ "$(uname)" = Linux ] || exit 0

missing=""
for pair in libGL.so.1:libgl1 libEGL.so.1:libegl1 libX11.so.6:libx11-6 libidn2.so.0:libidn2-0 \
    libudev.so.1:libudev1 libOSMesa.so.8:libosmesa6; do
    "$1" -c "import ctypes; ctypes.CDLL('${pair%:*}')" 2>/dev/null || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalents of these Debian packages:$missing" >&2
    exit 1
fi
echo "Installing system libraries:$missing"
[ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo apt-get install -y -qq --no-install-recommends $missing
