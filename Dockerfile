# Any Debian image with Node 24 and npm, such as a mirror's copy of this one. docs/image.md lists the arguments and secrets.
ARG BASE_IMAGE=docker.io/library/node:24-slim

FROM $BASE_IMAGE AS build
WORKDIR /source
COPY package.json package-lock.json ./
# The secrets are optional. They let a build reach its packages through a proxy or a mirror, and stay out of the image.
RUN --mount=type=secret,id=ca --mount=type=secret,id=npmrc,target=/root/.npmrc \
    [ ! -s /run/secrets/ca ] || export NODE_EXTRA_CA_CERTS=/run/secrets/ca; \
    npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# Pruning keeps the versions of the lock file, which an install of the tarball would choose anew.
RUN mkdir /opt/secondlook \
 && node scripts/build.mjs \
 && npm pack --silent --ignore-scripts --pack-destination /tmp \
 && tar --extract --no-same-owner --file /tmp/secondlook-*.tgz --strip-components 1 --directory /opt/secondlook \
 && npm prune --omit=dev --offline --ignore-scripts --no-audit --no-fund \
 && rm node_modules/.package-lock.json \
 && mv node_modules /opt/secondlook/ \
 && chmod -R a+rX /opt/secondlook

FROM $BASE_IMAGE
RUN --mount=type=secret,id=apt,target=/etc/apt/apt.conf.d/90build \
    apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git tini \
 && rm -rf /var/lib/apt/lists/*

# claude-code, codex, or both with a space between. Claude Code's install script puts its binary in place, and npm 12
# runs only the scripts that are allowed by name.
ARG AGENT_CLIS=""
RUN --mount=type=secret,id=ca --mount=type=secret,id=npmrc,target=/root/.npmrc \
    set -e; [ ! -s /run/secrets/ca ] || export NODE_EXTRA_CA_CERTS=/run/secrets/ca; \
    for name in $AGENT_CLIS; do case $name in \
      claude-code) package=@anthropic-ai/claude-code@2.1.358 ;; \
      codex) package=@openai/codex@0.177.3 ;; \
      *) echo "AGENT_CLIS takes claude-code and codex, not $name." >&2; exit 1 ;; \
    esac; \
    npm install --global --allow-scripts=@anthropic-ai/claude-code --no-audit --no-fund --cache /tmp/npm $package; \
    done; \
    rm -rf /tmp/npm /tmp/node-compile-cache

COPY --from=build /opt/secondlook /opt/secondlook
COPY --chmod=755 scripts/image/secondlook.sh /usr/local/bin/secondlook
COPY --chmod=755 scripts/image/entrypoint.sh /usr/local/bin/secondlook-entrypoint

ARG OPERATOR_CONFIG=templates/ci/operator.yml
COPY $OPERATOR_CONFIG /etc/secondlook/config.yml
# Any user may be chosen at run time, whatever the umask of the checkout that was built.
RUN chmod -R a+rX /etc/secondlook && install --directory --mode 1777 /data
ENV SECONDLOOK_CONFIG=/etc/secondlook/config.yml \
    SECONDLOOK_DATA_DIR=/data/service \
    SECONDLOOK_CACHE_DIR=/data/cache \
    SECONDLOOK_HOST=0.0.0.0
VOLUME /data
EXPOSE 8080
# The user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /home/node
# With -s, tini also reaps when it is not the first process, as under "docker run --init".
ENTRYPOINT ["tini", "-s", "--", "secondlook-entrypoint"]
CMD ["--help"]
