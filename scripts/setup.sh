#!/usr/bin/env bash
# Install what is missing: Debian's packages, and then .venv from a requirements file.
# Usage: scripts/setup.sh REQUIREMENTS [DEBIAN_PACKAGE ...]
set -euo pipefail
cd "$(dirname "$0")/.."
requirements=${1:-requirements.txt}

if command -v apt-get >/dev/null; then
    packages=(
        "${@:2}" python3-venv
        xvfb xauth libgl1 libgl1-mesa-dri libglu1-mesa libfontconfig1 fonts-dejavu-core  # window
        libasound2 libjack-jackd2-0                                                      # keyboard
        libglib2.0-0 libegl1 libdbus-1-3 libxkbcommon0 libxkbcommon-x11-0 libxcb-cursor0 # dialog
        libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
    )
    installed=$(dpkg-query -W -f='${db:Status-Abbrev}${Package}\n' | sed -n 's/t64$//; s/^ii *//p')
    missing=$(comm -23 <(printf '%s\n' "${packages[@]}" | sort) <(sort <<<"$installed"))
    if [[ -n $missing ]]; then
        [[ $EUID == 0 ]] && as_root=() || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        for package in $missing; do  # newer releases add t64 to some libraries' names
            apt-cache show "${package}t64" &>/dev/null && echo "${package}t64" || echo "$package"
        done | xargs "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends
    fi
fi

if [[ ! -x .venv/bin/pip ]]; then
    for python in python3.11 python3.12 python3.10 python3 none; do
        "$python" -c 'import sys; sys.exit(not 10 <= sys.version_info[1] <= 12)' 2>/dev/null && break
    done
    if [[ $python == none ]]; then  # PsychoPy stops at Python 3.12, so let uv fetch one
        python3 -m venv .uv && .uv/bin/pip install -q uv
        .uv/bin/uv venv --seed --clear --python 3.11 .venv
    else
        "$python" -m venv --clear .venv
    fi
fi

stamp=.venv/installed-$(cat pyproject.toml requirements*.txt | cksum | tr ' ' -)-$requirements
if [[ ! -e $stamp || ! -d build ]]; then
    echo "Installing Python packages. The first time takes a few minutes."
    .venv/bin/pip install -q -r "$requirements"
    touch "$stamp"
fi
