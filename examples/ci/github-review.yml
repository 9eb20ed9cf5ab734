# Comments on each pull request with a review. Save it in .github/workflows/, and set the secret
# ANTHROPIC_API_KEY and the variable CLAUSE_REPOSITORY (the OWNER/NAME of your copy of clause).
name: Review
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    container: rust:1
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      OUT: /tmp
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install clause
        env:
          SOURCE: ${{ github.server_url }}/${{ vars.CLAUSE_REPOSITORY }}
        run: |
          git config --global --add safe.directory "$PWD"
          git clone --depth 1 "$SOURCE" /tmp/clause
          /tmp/clause/shell/install.sh -y --no-container
      - name: Review
        shell: bash
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          git diff "$BASE...HEAD" | clause --no-container run \
            "Review this change. Report only real faults, each with its file and line." \
            --tools Read,Grep,Glob --max-budget 2 --timeout 10m >"$OUT/review.md"
      - uses: actions/github-script@v8
        with:
          script: |
            const body = require('fs').readFileSync(`${process.env.OUT}/review.md`, 'utf8');
            await github.rest.issues.createComment({ ...context.repo, issue_number: context.issue.number, body });
