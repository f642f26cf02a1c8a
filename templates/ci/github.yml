# Needs the model's key as a secret, and SECONDLOOK_SOURCE: a variable, or a secret if its URL holds a password.
# Nothing is checked out or run from the branch.
name: Secondlook
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, labeled, unlabeled]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
permissions:
  # "write" would also let it resolve threads.
  contents: read
  pull-requests: write
  # The tickets that a pull request names, and the checks that failed on it.
  issues: read
  checks: read
  statuses: read
jobs:
  secondlook:
    # A comment's job gets the secrets, so a stranger's starts none. A member of an organisation who hides the membership
    # shows as CONTRIBUTOR; Secondlook asks for the commenter's role before it calls a model.
    if: >-
      (github.event.pull_request || github.event.issue.pull_request) && github.event.comment.user.type != 'Bot' && (
        !github.event.comment || github.event.repository.private
        || contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
        || github.event.organization && github.event.comment.author_association == 'CONTRIBUTOR'
      )
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency: secondlook-${{ github.event.pull_request.number || github.event.issue.number }}
    steps:
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/cache@v5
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
          # A fork's job gets no variables. To check forks too, write the URL here, if it holds no secret.
          SECONDLOOK_SOURCE: ${{ secrets.SECONDLOOK_SOURCE || vars.SECONDLOOK_SOURCE }}
          # SECONDLOOK_MODEL: ''
          # SECONDLOOK_LANGUAGE: ''
          GITHUB_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # Optional: what is not set is ignored. Any other variable that Secondlook should see needs a line here too.
          ANTHROPIC_BASE_URL: ${{ secrets.ANTHROPIC_BASE_URL || vars.ANTHROPIC_BASE_URL }}
          ANTHROPIC_AUTH_TOKEN: ${{ secrets.ANTHROPIC_AUTH_TOKEN }}
          ANTHROPIC_CUSTOM_HEADERS: ${{ secrets.ANTHROPIC_CUSTOM_HEADERS }}
          SECONDLOOK_JIRA_URL: ${{ secrets.SECONDLOOK_JIRA_URL || vars.SECONDLOOK_JIRA_URL }}
          SECONDLOOK_JIRA_PROJECTS: ${{ secrets.SECONDLOOK_JIRA_PROJECTS || vars.SECONDLOOK_JIRA_PROJECTS }}
          JIRA_EMAIL: ${{ secrets.JIRA_EMAIL || vars.JIRA_EMAIL }}
          JIRA_TOKEN: ${{ secrets.JIRA_TOKEN }}
