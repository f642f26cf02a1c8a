# Needs the CI/CD variables SECONDLOOK_SOURCE, GITLAB_TOKEN and the model's key: masked, not protected.
secondlook:
  # GitLab starts no pipeline for .post jobs alone, so the review never stands in for your tests. No stage waits for it.
  stage: .post
  image: node:24
  needs: []
  allow_failure: true
  interruptible: true
  timeout: 45m
  inherit: { default: [tags] }
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
  variables:
    # SECONDLOOK_MODEL: ''
    # SECONDLOOK_LANGUAGE: ''
    SECONDLOOK_CACHE_DIR: .secondlook-cache
    # The pipeline's own values of these are meant for its other jobs.
    GIT_STRATEGY: fetch
    GIT_SUBMODULE_STRATEGY: none
    NODE_OPTIONS: ''
  script:
    # GitLab caches only inside the checkout, so drop whatever the branch itself has put there.
    - git -c safe.directory="$PWD" ls-files -z .secondlook-cache | xargs -0 rm -rf --
    # npm writes the source's password into its cache and logs, so they go when the job ends.
    - tool=$(mktemp -d) && trap 'rm -rf "$tool"' EXIT
    - (cd "$tool" && npm install --prefix . --cache .npm --allow-git=root --allow-remote=root --no-audit --no-fund "${SECONDLOOK_SOURCE:?unset or withheld}")
    - $tool/node_modules/.bin/secondlook review --format codequality --output gl-code-quality-report.json
  cache: { key: secondlook, paths: [.secondlook-cache], when: always }
  artifacts: { when: always, reports: { codequality: gl-code-quality-report.json } }
