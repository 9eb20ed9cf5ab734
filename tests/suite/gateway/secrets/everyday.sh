# gh's everyday commands, in a clone of me/app. It prints only the ones that fail.
# shellcheck shell=bash
try() { said=$(gh "$@" 2>&1 </dev/null) || echo "gh $*: $said"; }
# Without a value, --json lists its fields. GitHub itself now refuses the classic projects.
fields() { gh "$@" --json 2>&1 | grep '^  ' | tr -d ' ' | grep -vx 'projectCards\|projects' | paste -sd,; }

for kind in issue pr; do
    try $kind view 1; try $kind view 1 --comments; try $kind view 1 --json "$(fields $kind view 1)"
    GH_FORCE_TTY=80 GH_PAGER=cat try $kind view 1
    try $kind list; try $kind list --json "$(fields $kind list)"; try $kind status
    try $kind list --label bug --author @me --assignee me --state all; try $kind list --search 'crash OR hang'
    try $kind edit 1 --title C --body D --add-label bug --add-assignee me --milestone Soon
    try $kind edit 1 --remove-label bug --remove-assignee @me --remove-milestone
    try $kind comment 1 --body E; try $kind comment 1 --edit-last --body F
    try $kind close 1 --comment G; try $kind reopen 2
done
try issue create --title A --body B --label bug --assignee @me --milestone Soon
try issue create --title A --body B --type Task --parent 1 --blocked-by 1 --blocking 3
try issue edit 3 --type Task --parent 1 --add-sub-issue 1 --add-blocked-by 1 --add-blocking 1
try issue edit 1 --remove-type --remove-parent --remove-sub-issue 3 --remove-blocked-by 3
try issue list --type Task; try issue close 1 --reason 'not planned'; try issue close 3 --duplicate-of 1
try pr create --title A --body B --head claude/a --draft --label bug --assignee me --reviewer me,me/core --milestone Soon
try pr edit 1 --base main --add-reviewer me,me/core
try pr view; try pr list --head main; try pr status --conflict-status; try pr checks 1
try pr ready 1; try pr ready 3 --undo; try pr review 1 --comment --body H; try pr checkout 1
try repo view; try repo view --json "$(fields repo view)"; try repo clone me/app /tmp/clone; try repo set-default me/app
try label list; try label list --json "$(fields label list)"; try release list; try release list --json "$(fields release list)"
try auth status; try browse --no-browser
