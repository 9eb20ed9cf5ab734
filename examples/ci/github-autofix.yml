# Makes a failing check pass, and offers the change as a patch. Save it in .github/workflows/, and set
# the secret ANTHROPIC_API_KEY and the variable CLAUSE_REPOSITORY (the OWNER/NAME of your copy of clause).
name: Auto-fix
on:
  workflow_dispatch:
    inputs:
      check:
        description: The command that must pass
        default: npm test

permissions:
  contents: read

jobs:
  fix:
    runs-on: ubuntu-latest
    container: rust:1
    env:
      CHECK: ${{ inputs.check }}
      OUT: /tmp/fix
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install clause
        env:
          SOURCE: ${{ github.server_url }}/${{ vars.CLAUSE_REPOSITORY }}
        run: |
          git config --global --add safe.directory "$PWD"
          git clone --depth 1 "$SOURCE" /tmp/clause
          /tmp/clause/shell/install.sh -y --no-container
      - name: Fix
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          mkdir -p "$OUT"
          clause --no-container cowork "The check fails. Find the cause and fix it." \
            --check "$CHECK" --max-budget 5 --timeout 30m --no-stdin >"$OUT/fix.md"
          git add --all
          git diff --cached --binary >"$OUT/fix.patch"
      - uses: actions/upload-artifact@v6
        with:
          name: fix
          path: ${{ env.OUT }}
