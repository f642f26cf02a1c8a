# Needs the repository variables SECONDLOOK_SOURCE, BITBUCKET_TOKEN and the model's key, all secured.
# Put the step at the end of your own pull-request pipelines: one that holds nothing else counts as a successful build.
definitions:
  caches:
    secondlook: ~/.cache/secondlook
pipelines:
  pull-requests:
    '**':
      - step:
          name: Secondlook
          image: node:24
          caches: [secondlook]
          max-time: 45
          artifacts: { download: false }
          on-fail: { strategy: ignore }
          script:
            # - export SECONDLOOK_MODEL=''
            # - export SECONDLOOK_LANGUAGE=''
            - tool=$(mktemp -d) && (cd "$tool" && npm install --prefix . --cache .npm --allow-git=root --allow-remote=root --no-audit --no-fund "${SECONDLOOK_SOURCE:?unset or withheld}")
            - $tool/node_modules/.bin/secondlook review
