# Needs the secrets SECONDLOOK_TOKEN (a secret's name cannot start with GITEA_) and the model's key.
# SECONDLOOK_SOURCE is a variable, or a secret if its URL holds a password: a fork's job can read variables.
# Nothing is checked out or run from the branch.
name: Secondlook
on:
  pull_request:
    # Taking "WIP:" off the title is an edit.
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
permissions:
  contents: read
jobs:
  secondlook:
    # A comment's job can get the secrets, so a stranger's starts none: the permissions in its event are the commenter's.
    # A review's event does not tell them, so Secondlook asks the server too before it calls a model.
    if: >-
      (github.event.pull_request || github.event.issue.pull_request)
      && (!github.event.comment || github.event.repository.permissions.push)
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency:
      group: secondlook-${{ github.event.pull_request.number || github.event.issue.number }}
    steps:
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - uses: actions/cache@v4
        with: { path: ~/.cache/secondlook, key: 'secondlook-${{ github.run_id }}', restore-keys: secondlook- }
      - name: Review
        continue-on-error: true
        run: |
          # npm writes the source's password into its cache and logs, so they go when the job ends.
          tool=$(mktemp -d)
          trap 'rm -rf "$tool"' EXIT
          (cd "$tool" && npm install --prefix . --cache .npm --allow-git=root --allow-remote=root --no-audit --no-fund "${SECONDLOOK_SOURCE:?unset or withheld}")
          "$tool/node_modules/.bin/secondlook" review
        env:
          SECONDLOOK_SOURCE: ${{ secrets.SECONDLOOK_SOURCE || vars.SECONDLOOK_SOURCE }}
          # SECONDLOOK_MODEL: ''
          # SECONDLOOK_LANGUAGE: ''
          GITEA_TOKEN: ${{ secrets.SECONDLOOK_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # Optional: what is not set is ignored. Any other variable that Secondlook should see needs a line here too.
          ANTHROPIC_BASE_URL: ${{ secrets.ANTHROPIC_BASE_URL || vars.ANTHROPIC_BASE_URL }}
          ANTHROPIC_AUTH_TOKEN: ${{ secrets.ANTHROPIC_AUTH_TOKEN }}
          ANTHROPIC_CUSTOM_HEADERS: ${{ secrets.ANTHROPIC_CUSTOM_HEADERS }}
          SECONDLOOK_JIRA_URL: ${{ secrets.SECONDLOOK_JIRA_URL || vars.SECONDLOOK_JIRA_URL }}
          SECONDLOOK_JIRA_PROJECTS: ${{ secrets.SECONDLOOK_JIRA_PROJECTS || vars.SECONDLOOK_JIRA_PROJECTS }}
          JIRA_EMAIL: ${{ secrets.JIRA_EMAIL || vars.JIRA_EMAIL }}
          JIRA_TOKEN: ${{ secrets.JIRA_TOKEN }}
