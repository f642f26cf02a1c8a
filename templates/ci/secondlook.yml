# Secondlook's settings for this repository. All are optional.
# A pull request is reviewed by the settings of its target branch.
# A .secondlook.yml in a folder holds for the files beneath it.
# `secondlook config PATH` prints what is in force, and where it came from.

# Shared settings from another repository, if the operator allows it.
# extends: acme/policy:backend.yml

# The language of the comments. SECONDLOOK_LANGUAGE in the CI job wins over this.
# language: en

# quick, standard or thorough.
# depth: standard

# Findings below either are not posted as comments.
# minConfidence: 80
# minSeverity: minor
# maxComments: 10

# Paths to leave out. Generated, vendored and lock files already are.
# ignore: ['fixtures/**']

# Paths that no model may see.
# neverSend: ['*.pem']

# Pull requests to leave alone.
# skipAuthors: [renovate]
# skipTargetBranches: ['release/**']

# What a reviewer of this project should know.
# instructions:
#   - paths: ['src/api/**']
#     text: Every handler checks the caller's tenant.

# Markdown files of guidelines and of lessons, relative to this file.
# guidelines: [docs/style.md]
# lessons: [docs/review-lessons.md]
