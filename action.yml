name: Secondlook
description: Reviews the pull request, comments on the exact lines and answers replies. It never blocks a merge.
branding: { icon: eye, color: blue }
inputs:
  token:
    description: A token that may write pull requests, and read contents, issues, checks and statuses.
    default: ${{ github.token }}
  model:
    description: Such as anthropic:ID. By default, the provider's key in the step's env chooses one.
  language:
    description: The language of the comments.
  source:
    description: The URL of a tarball to install Secondlook from. Without it, every run builds this action's own code.
  fail-on:
    description: Fail the step when a finding is at least this serious.
  exit-zero:
    description: Pass even when the review is partial or failed.
    default: 'true'
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with: { node-version: 24, package-manager-cache: false }
    - uses: actions/cache@v5
      with: { path: ~/.cache/secondlook, key: 'secondlook-${{ github.run_id }}', restore-keys: secondlook- }
    - name: Install Secondlook
      shell: bash
      # Outside the checkout, so that the pull request's .npmrc is never read.
      run: |
        mkdir -p "$RUNNER_TEMP/secondlook" && cd "$RUNNER_TEMP/secondlook"
        if [ -z "$SOURCE" ]; then
          (cd "$GITHUB_ACTION_PATH" && npm ci --include=dev --no-audit --no-fund)
          SOURCE=$GITHUB_ACTION_PATH
        fi
        npm install --prefix . --cache .npm --allow-git=root --allow-remote=root --no-audit --no-fund "$SOURCE"
      env:
        SOURCE: ${{ inputs.source || env.SECONDLOOK_SOURCE }}
    - name: Review
      shell: bash
      run: '"$RUNNER_TEMP/secondlook/node_modules/.bin/secondlook" review'
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        SECONDLOOK_MODEL: ${{ inputs.model || env.SECONDLOOK_MODEL }}
        SECONDLOOK_LANGUAGE: ${{ inputs.language || env.SECONDLOOK_LANGUAGE }}
        SECONDLOOK_FAIL_ON: ${{ inputs.fail-on || env.SECONDLOOK_FAIL_ON }}
        SECONDLOOK_EXIT_ZERO: ${{ inputs.exit-zero }}
