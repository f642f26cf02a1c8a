#!/bin/sh
# The command in the image. A read-only root has no temporary folder, and a user whom the image does not know has no
# home, so the volume stands in for them. If it cannot, Secondlook itself reports what is missing.
if [ -z "${TMPDIR-}" ] && [ ! -w /tmp ] && mkdir -p -m 700 /data/tmp 2>/dev/null; then
  export TMPDIR=/data/tmp
fi
if [ "${HOME:-/}" = / ]; then
  mkdir -p -m 700 /data/home 2>/dev/null
  export HOME=/data/home
fi
exec node /opt/secondlook/bin/secondlook.js "$@"
