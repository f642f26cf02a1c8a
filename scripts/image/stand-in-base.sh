#!/bin/sh
# Writes FOLDER/base-image.tar: a root file system that stands in for node:24-slim where no image registry can be reached.
# Like that image it has Debian's minimal packages, Node 24 with npm and the user "node", and neither git nor certificates.
# Usage, as root, after scripts/install-test-tools.sh FOLDER: scripts/image/stand-in-base.sh FOLDER
set -eu

folder=${1:?Name the folder that holds the test tools}
archive=$folder/base-image.tar
recipe="$(cksum <"$0") $("$folder/node/bin/node" --version)"
[ -f "$archive" ] && [ "$(cat "$archive.recipe" 2>/dev/null)" = "$recipe" ] && exit

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
apt-config dump Acquire >"$work/apt.conf"

# The last hook removes what mmdebstrap took from this machine in order to fetch the packages.
NODE_FOLDER=$folder/node mmdebstrap --quiet --variant=minbase --aptopt="$work/apt.conf" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='mkdir "$1/opt/node" "$1/opt/node/bin"' \
  --customize-hook='cp -a "$NODE_FOLDER/lib" "$1/opt/node/" && cp -a "$NODE_FOLDER/bin/node" "$1/opt/node/bin/"' \
  --customize-hook='ln -s /opt/node/bin/node "$1/usr/local/bin/node"' \
  --customize-hook='ln -s /opt/node/lib/node_modules/npm/bin/npm-cli.js "$1/usr/local/bin/npm"' \
  --customize-hook='echo prefix=/usr/local >"$1/opt/node/lib/node_modules/npm/npmrc"' \
  --customize-hook='chroot "$1" useradd --uid 1000 --user-group --create-home --shell /bin/bash node' \
  --customize-hook='rm -f "$1/etc/hostname" "$1/etc/resolv.conf" "$1/etc/apt/apt.conf.d/99mmdebstrap"' \
  bookworm "$work/root.tar"

mv "$work/root.tar" "$archive"
echo "$recipe" >"$archive.recipe"
