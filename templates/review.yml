# The job of ci/gitlab.yml as a GitLab CI/CD component. GitLab looks for components in this folder only.
# Needs the CI/CD variables GITLAB_TOKEN and the model's key: masked, not protected.
#
#   include:
#     - component: $CI_SERVER_FQDN/tools/secondlook/review@TAG
spec:
  inputs:
    source:
      description: The URL of a tarball to install Secondlook from. By default, the variable SECONDLOOK_SOURCE.
      default: ''
    model:
      description: Such as anthropic:ID. By default, the variable SECONDLOOK_MODEL, else the provider's key chooses one.
      default: ''
    language:
      description: The language of the comments.
      default: ''
    stage:
      description: GitLab starts no pipeline for .post jobs alone, so a project with no other job names another stage.
      default: .post
    image:
      description: An image with Node 20.19 or later, npm and git.
      default: node:24
---
secondlook:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: []
  allow_failure: true
  interruptible: true
  timeout: 45m
  inherit: { default: [tags] }
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
  variables:
    INPUT_SOURCE: $[[ inputs.source ]]
    INPUT_MODEL: $[[ inputs.model ]]
    INPUT_LANGUAGE: $[[ inputs.language ]]
    SECONDLOOK_CACHE_DIR: .secondlook-cache
    # The pipeline's own values of these are meant for its other jobs.
    GIT_STRATEGY: fetch
    GIT_SUBMODULE_STRATEGY: none
    NODE_OPTIONS: ''
  script:
    - export SECONDLOOK_SOURCE="${INPUT_SOURCE:-$SECONDLOOK_SOURCE}"
    - export SECONDLOOK_MODEL="${INPUT_MODEL:-$SECONDLOOK_MODEL}"
    - export SECONDLOOK_LANGUAGE="${INPUT_LANGUAGE:-$SECONDLOOK_LANGUAGE}"
    # GitLab caches only inside the checkout, so drop whatever the branch itself has put there.
    - git -c safe.directory="$PWD" ls-files -z .secondlook-cache | xargs -0 rm -rf --
    # npm writes the source's password into its cache and logs, so they go when the job ends.
    - tool=$(mktemp -d) && trap 'rm -rf "$tool"' EXIT
    - (cd "$tool" && npm install --prefix . --cache .npm --allow-git=root --allow-remote=root --no-audit --no-fund "${SECONDLOOK_SOURCE:?unset or withheld}")
    - $tool/node_modules/.bin/secondlook review --format codequality --output gl-code-quality-report.json
  cache: { key: secondlook, paths: [.secondlook-cache], when: always }
  artifacts: { when: always, reports: { codequality: gl-code-quality-report.json } }
