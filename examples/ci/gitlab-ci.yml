# A review of each merge request, and an auto-fix to start by hand. Add it to .gitlab-ci.yml, and set
# the variables ANTHROPIC_API_KEY (masked) and CLAUSE_SOURCE (the git URL of your copy of clause).
.clause:
  image: rust:1
  variables:
    GIT_DEPTH: "0"
    OUT: $CI_PROJECT_DIR/.clause-out
  before_script:
    - git clone --depth 1 "$CLAUSE_SOURCE" /tmp/clause
    - /tmp/clause/shell/install.sh -y --no-container
    - mkdir -p "$OUT" && echo '*' >"$OUT/.gitignore"
  artifacts:
    paths: [.clause-out/]

review:
  extends: .clause
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    BASE: $CI_MERGE_REQUEST_DIFF_BASE_SHA
  script:
    - |
      git diff "$BASE...HEAD" | clause --no-container run \
        "Review this change. Report only real faults, each with its file and line." \
        --tools Read,Grep,Glob --max-budget 2 --timeout 10m >"$OUT/review.md"
    - cat "$OUT/review.md"

auto-fix:
  extends: .clause
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  variables:
    CHECK: npm test
  script:
    - |
      clause --no-container cowork "The check fails. Find the cause and fix it." \
        --check "$CHECK" --max-budget 5 --timeout 30m --no-stdin >"$OUT/fix.md"
    - git add --all
    - git diff --cached --binary >"$OUT/fix.patch"
