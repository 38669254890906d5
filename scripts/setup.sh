#!/usr/bin/env bash
# Set up on Linux or macOS (so keep to bash 3.2): Debian's packages if any are missing, and then
# install.py, which takes the arguments.
set -eo pipefail
cd "$(dirname "$0")/.."

if command -v apt-get >/dev/null; then
    packages=(
        python3-venv
        xvfb xauth libgl1 libgl1-mesa-dri libglu1-mesa libfontconfig1 fonts-dejavu-core  # window
        libasound2 libjack-jackd2-0                                                      # keyboard
        libglib2.0-0 libegl1 libdbus-1-3 libxkbcommon0 libxkbcommon-x11-0 libxcb-cursor0 # dialog
        libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
    )
    [[ $1 == --dev ]] && packages+=(xdotool chromium)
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

for python in python3.11 python3.12 python3.10 python3; do
    if "$python" -c '' 2>/dev/null; then
        exec "$python" scripts/install.py "$@"
    fi
done
echo "error: there is no Python. If a Mac offers its developer tools, install them. Otherwise" \
    "install Python 3 from python.org. Then run this again." >&2
exit 1
