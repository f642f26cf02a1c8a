#!/bin/sh
# Installs the pinned agent CLIs, node-llama-cpp, npm 12 and gitlab-ci-local (about 1.2 GB) that test/servers/ runs.
# Usage: scripts/install-test-tools.sh FOLDER, then run the tests with TEST_TOOLS=FOLDER.
set -eu

folder=${1:?Name the folder to install into}
root=$(dirname "$0")/..
llama=$(sed -n "s/.*RUNTIME_VERSION = '\(.*\)'.*/\1/p" "$root/src/engines/local/llama-runtime.ts")
case $(uname -sm) in
  'Darwin arm64') build=mac-arm64-metal ;;
  Darwin*) build=mac-x64 ;;
  *aarch64) build=linux-arm64 ;;
  *) build=linux-x64 ;;
esac

install() {
  prefix=$folder/$1
  shift
  [ "$(cat "$prefix/installed" 2>/dev/null)" = "$*" ] && return
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund "$@"
  echo "$*" >"$prefix/installed"
}

install agents @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
# Puts this platform's binary in place.
node "$folder/agents/node_modules/@anthropic-ai/claude-code/install.cjs"
install llama --omit=optional "node-llama-cpp@$llama" "@node-llama-cpp/$build@$llama"
install npm npm@12.2.3
install gitlab-ci-local gitlab-ci-local@4.75.1
# npm 12 needs a newer Node than Secondlook does. Without micromamba it runs on the Node at hand.
if [ ! -x "$folder/node/bin/node" ] && command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$folder/node" --channel conda-forge 'nodejs>=24.15,<25'
fi
# gitlab-ci-local copies the checkout with rsync.
if [ ! -x "$folder/rsync/bin/rsync" ] && command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$folder/rsync" --channel conda-forge rsync
fi
