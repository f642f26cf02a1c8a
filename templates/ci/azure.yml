# Needs the pipeline variables SECONDLOOK_SOURCE (secret if its URL holds a password) and the model's key (secret).
# For Azure Repos, an optional build validation policy on the target branch starts it.
trigger: none
pool:
  vmImage: ubuntu-latest
steps:
  - checkout: self
    fetchDepth: '1'
  - task: UseNode@1
    inputs: { version: 24.x }
  - task: Cache@2
    continueOnError: true
    inputs:
      key: secondlook | "$(Build.BuildId)"
      restoreKeys: secondlook
      path: $(Pipeline.Workspace)/secondlook-cache
  - bash: |
      set -e
      # A variable that is not set arrives as its own name, in a dollar sign and brackets.
      for name in $(compgen -e); do [ "${!name}" != "\$($name)" ] || unset "$name"; done
      mkdir -p "$SECONDLOOK_CACHE_DIR"
      # npm writes the source's password into its cache and logs, so they go when the job ends.
      tool=$(mktemp -d)
      trap 'rm -rf "$tool"' EXIT
      (cd "$tool" && npm install --prefix . --cache .npm --allow-git=root --allow-remote=root --no-audit --no-fund "${SECONDLOOK_SOURCE:?unset or withheld}")
      "$tool/node_modules/.bin/secondlook" review
    displayName: Secondlook
    condition: eq(variables['Build.Reason'], 'PullRequest')
    continueOnError: 'true'
    env:
      SECONDLOOK_SOURCE: $(SECONDLOOK_SOURCE)
      # SECONDLOOK_MODEL: ''
      # SECONDLOOK_LANGUAGE: ''
      SECONDLOOK_CACHE_DIR: $(Pipeline.Workspace)/secondlook-cache
      SYSTEM_ACCESSTOKEN: $(System.AccessToken)
      ANTHROPIC_API_KEY: $(ANTHROPIC_API_KEY)
      # Optional: what is not set is ignored. Any other secret that Secondlook should see needs a line here too.
      ANTHROPIC_BASE_URL: $(ANTHROPIC_BASE_URL)
      ANTHROPIC_AUTH_TOKEN: $(ANTHROPIC_AUTH_TOKEN)
      ANTHROPIC_CUSTOM_HEADERS: $(ANTHROPIC_CUSTOM_HEADERS)
      JIRA_EMAIL: $(JIRA_EMAIL)
      JIRA_TOKEN: $(JIRA_TOKEN)
