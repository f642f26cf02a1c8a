#!/bin/sh
# The image's entry point. CI runners that keep an entry point hand it a shell, or a program that idles.
case ${1-} in
  /* | secondlook | sh | bash | cat | sleep | tail | node | git) exec "$@" ;;
  *) exec secondlook "$@" ;;
esac
