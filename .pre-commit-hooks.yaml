- id: secondlook
  name: Secondlook
  description: Reviews the commits that are being pushed. It stops a push only with args [--fail-on, SEVERITY].
  entry: secondlook hook run
  language: node
  stages: [pre-push]
  pass_filenames: false
  # A push that only deletes files matches none.
  always_run: true
  # The framework hides the output of a hook that passes.
  verbose: true
  minimum_pre_commit_version: 3.2.0
