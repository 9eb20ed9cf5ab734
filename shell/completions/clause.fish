# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_clause_global_optspecs
    string join \n a/args= add-dir= as-claude t/terminal P/profile= w/workspace= task= worktree= port= image= devcontainer= detach dry-run json y/yes n/no network= allow= auth= docker repository no-checkpoint no-container b/build C/create-profile from= D/delete-profile R/reset-containerfile S/suggest-updates apply= m/map u/unmap l/list L/list-all A/args-view args-set= args-set-profile= alias-create alias-delete runtime-set= runtime-remove h/help
end

function __fish_clause_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_clause_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_clause_using_subcommand
    set -l cmd (__fish_clause_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c clause -n "__fish_clause_needs_command" -s a -l args -d 'Claude\'s arguments, for this launch only' -r
complete -c clause -n "__fish_clause_needs_command" -l add-dir -d 'Mount another folder at its own path, and let Claude work in it' -r -f -a "(__fish_complete_directories)"
complete -c clause -n "__fish_clause_needs_command" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_needs_command" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_needs_command" -l task -d 'Work on this prompt in the background, in a copy of this checkout' -r
complete -c clause -n "__fish_clause_needs_command" -l worktree -d 'Launch in this branch\'s git worktree, which is made if need be' -r
complete -c clause -n "__fish_clause_needs_command" -l port -d 'Reach a container\'s port at localhost: PORT, HOST:CONTAINER or auto' -r
complete -c clause -n "__fish_clause_needs_command" -l image -d 'Run in this image instead of the profile\'s' -r
complete -c clause -n "__fish_clause_needs_command" -l devcontainer -d 'Use the project\'s dev container, or the one in .devcontainer/NAME' -r
complete -c clause -n "__fish_clause_needs_command" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_needs_command" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_needs_command" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_needs_command" -l from -d 'With -C: copy this profile, but not its login or history' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_needs_command" -l apply -d 'With -S: add these packages, or pick from a list' -r
complete -c clause -n "__fish_clause_needs_command" -l args-set -d 'Save Claude\'s arguments for this folder, in .clause-args' -r
complete -c clause -n "__fish_clause_needs_command" -l args-set-profile -d 'Save Claude\'s arguments for the profile' -r
complete -c clause -n "__fish_clause_needs_command" -l runtime-set -d 'Always use this engine' -r -f -a "podman\t''
docker\t''"
complete -c clause -n "__fish_clause_needs_command" -l as-claude -d 'Give every word after this one the meaning that it has to Claude, for `alias claude=`'
complete -c clause -n "__fish_clause_needs_command" -s t -l terminal -d 'Open bash instead of Claude'
complete -c clause -n "__fish_clause_needs_command" -l detach -d 'Start the session in the background, and print its name'
complete -c clause -n "__fish_clause_needs_command" -l dry-run -d 'Print the plan and start nothing'
complete -c clause -n "__fish_clause_needs_command" -l json -d 'With --dry-run, print the plan as JSON'
complete -c clause -n "__fish_clause_needs_command" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_needs_command" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_needs_command" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_needs_command" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_needs_command" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_needs_command" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_needs_command" -s b -l build -d 'Build the profile\'s image, with the newest Claude Code'
complete -c clause -n "__fish_clause_needs_command" -s C -l create-profile -d 'Create the profile, and map this folder to it'
complete -c clause -n "__fish_clause_needs_command" -s D -l delete-profile -d 'Delete the profile, its mappings and its image'
complete -c clause -n "__fish_clause_needs_command" -s R -l reset-containerfile -d 'Give the profile the default Containerfile'
complete -c clause -n "__fish_clause_needs_command" -s S -l suggest-updates -d 'Turn what was installed with sudo into Containerfile lines'
complete -c clause -n "__fish_clause_needs_command" -s m -l map -d 'Map this folder to the profile'
complete -c clause -n "__fish_clause_needs_command" -s u -l unmap -d 'Remove this folder\'s mapping'
complete -c clause -n "__fish_clause_needs_command" -s l -l list -d 'Show this folder\'s mapping, and the profiles'
complete -c clause -n "__fish_clause_needs_command" -s L -l list-all -d 'Show every mapping'
complete -c clause -n "__fish_clause_needs_command" -s A -l args-view -d 'Show the arguments that Claude would get'
complete -c clause -n "__fish_clause_needs_command" -l alias-create -d 'Add a `clause` alias to bash, zsh and fish; followed by --as-claude, a `claude` alias'
complete -c clause -n "__fish_clause_needs_command" -l alias-delete -d 'Remove those aliases'
complete -c clause -n "__fish_clause_needs_command" -l runtime-remove -d 'Go back to preferring Podman'
complete -c clause -n "__fish_clause_needs_command" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_needs_command" -f -a "diff" -d 'Show what a session changed'
complete -c clause -n "__fish_clause_needs_command" -f -a "undo" -d 'Revert what a session changed'
complete -c clause -n "__fish_clause_needs_command" -f -a "rewind" -d 'Go back to the end of a turn: files, git and conversation'
complete -c clause -n "__fish_clause_needs_command" -f -a "ps" -d 'List the running sessions'
complete -c clause -n "__fish_clause_needs_command" -f -a "attach" -d 'Join this folder\'s running session'
complete -c clause -n "__fish_clause_needs_command" -f -a "shell" -d 'Open a shell in this folder\'s running session'
complete -c clause -n "__fish_clause_needs_command" -f -a "port" -d 'Forward a port of a running session, or list or remove its forwards'
complete -c clause -n "__fish_clause_needs_command" -f -a "stop" -d 'End a running session'
complete -c clause -n "__fish_clause_needs_command" -f -a "apply" -d 'Bring a task\'s work into this checkout'
complete -c clause -n "__fish_clause_needs_command" -f -a "discard" -d 'Stop a task, and remove its worktree and branch'
complete -c clause -n "__fish_clause_needs_command" -f -a "login" -d 'Sign a profile in to Claude'
complete -c clause -n "__fish_clause_needs_command" -f -a "import" -d 'Copy your own Claude\'s set-up into the profile, without its login and secrets'
complete -c clause -n "__fish_clause_needs_command" -f -a "add" -d 'Add Debian packages to the image, and to this folder\'s running session'
complete -c clause -n "__fish_clause_needs_command" -f -a "secret" -d 'Let sessions use a token that stays on the host'
complete -c clause -n "__fish_clause_needs_command" -f -a "net" -d 'See which hosts were asked for, and allow or deny them'
complete -c clause -n "__fish_clause_needs_command" -f -a "config" -d 'Show and change settings'
complete -c clause -n "__fish_clause_needs_command" -f -a "run" -d 'Give Claude one task in this folder, with no terminal'
complete -c clause -n "__fish_clause_needs_command" -f -a "prompt" -d 'Give Claude one task in an empty workspace, under the allowlist'
complete -c clause -n "__fish_clause_needs_command" -f -a "chat" -d 'Continue a named conversation'
complete -c clause -n "__fish_clause_needs_command" -f -a "session" -d 'List, show and delete named conversations'
complete -c clause -n "__fish_clause_needs_command" -f -a "cowork" -d 'Plan, execute and verify a task, and try again until it passes'
complete -c clause -n "__fish_clause_needs_command" -f -a "ask" -d 'Make one model call that cannot touch this machine'
complete -c clause -n "__fish_clause_needs_command" -f -a "server" -d 'Serve Claude over HTTP, also to OpenAI\'s clients'
complete -c clause -n "__fish_clause_needs_command" -f -a "claude" -d 'Stand in for the `claude` program, for editors and SDKs'
complete -c clause -n "__fish_clause_needs_command" -f -a "status" -d 'Show what a launch here would use, and why'
complete -c clause -n "__fish_clause_needs_command" -f -a "doctor" -d 'Check the engine, the image, the credential and file ownership'
complete -c clause -n "__fish_clause_needs_command" -f -a "update" -d 'Rebuild the image from a fresh base, with the newest Claude Code'
complete -c clause -n "__fish_clause_needs_command" -f -a "keep" -d 'Give this project\'s changes to Claude\'s set-up to the whole profile'
complete -c clause -n "__fish_clause_needs_command" -f -a "export" -d 'Copy this project\'s conversations and memory to the host\'s Claude'
complete -c clause -n "__fish_clause_needs_command" -f -a "prune" -d 'Show what is stored for each project, and free disk space'
complete -c clause -n "__fish_clause_needs_command" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c clause -n "__fish_clause_needs_command" -f -a "version" -d 'Print the version'
complete -c clause -n "__fish_clause_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand diff" -l turn -d 'Only what this turn changed' -r
complete -c clause -n "__fish_clause_using_subcommand diff" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand diff" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand diff" -l stat -d 'A line for each file instead of the patch'
complete -c clause -n "__fish_clause_using_subcommand diff" -l list -d 'List the checkpoints'
complete -c clause -n "__fish_clause_using_subcommand diff" -l running -d 'What the running session has changed so far, even if a later one has ended'
complete -c clause -n "__fish_clause_using_subcommand diff" -l turns -d 'List the session\'s turns'
complete -c clause -n "__fish_clause_using_subcommand diff" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand diff" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand undo" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand undo" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand undo" -s f -l force -d 'Also revert your own edits, and what may be an overlapping session\'s work'
complete -c clause -n "__fish_clause_using_subcommand undo" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand undo" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand undo" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand rewind" -l checkpoint -d 'The session of this checkpoint, instead of the last one' -r
complete -c clause -n "__fish_clause_using_subcommand rewind" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand rewind" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand rewind" -s f -l force -d 'Also revert your own edits since that turn'
complete -c clause -n "__fish_clause_using_subcommand rewind" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand rewind" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand rewind" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand ps" -l json -d 'Print JSON, with more about each session'
complete -c clause -n "__fish_clause_using_subcommand ps" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand attach" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand attach" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand attach" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand shell" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand shell" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand shell" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand port" -l session -d 'A name from `clause ps`; otherwise this folder\'s session' -r -f -a "(clause internal/sessions)"
complete -c clause -n "__fish_clause_using_subcommand port" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand port" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand port" -l remove -d 'Stop forwarding these ports of the host'
complete -c clause -n "__fish_clause_using_subcommand port" -l json -d 'Print the forwards as JSON'
complete -c clause -n "__fish_clause_using_subcommand port" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand stop" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand stop" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand stop" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand apply" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand apply" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand apply" -l all -d 'Also bring again what was applied before, if this checkout lacks it'
complete -c clause -n "__fish_clause_using_subcommand apply" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand apply" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand apply" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand discard" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand discard" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand discard" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand discard" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand discard" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand login" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand login" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand login" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand login" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand login" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand login" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand login" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand login" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand login" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand login" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand import" -l skip -d 'Leave these out' -r -f -a "settings\t''
instructions\t''
skills\t''
agents\t''
commands\t''
hooks\t''
status-line\t''
key-bindings\t''
plugins\t''
mcp\t''
conversations\t''
memory\t''"
complete -c clause -n "__fish_clause_using_subcommand import" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand import" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand import" -l dry-run -d 'Show the list and copy nothing'
complete -c clause -n "__fish_clause_using_subcommand import" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand import" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand import" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand add" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand add" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand add" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -f -a "add" -d 'Add a secret, or change one'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -f -a "list" -d 'List the secrets, without their values (the default)'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -f -a "remove" -d 'Remove a secret from the settings'
complete -c clause -n "__fish_clause_using_subcommand secret; and not __fish_seen_subcommand_from add list remove help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l host -d 'A host that gets the value: example.com or example.com:8443' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l env -d 'Take the value from this variable of the host\'s [default: the same name]' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l command -d 'Take the value from what this command prints on the host' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l header -d 'The header that carries it [default: Authorization]' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l method -d 'Send it only with this HTTP method [default for npm: GET and HEAD, and the audit\'s POST]' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l repository -d 'Add to the only repositories that it is for: me/app or me/*' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l push -d 'Push only to branches that match [default for github and gitlab: claude/*]' -r
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l no-limits -d 'Let it do all that the token can'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from add" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from help" -f -a "add" -d 'Add a secret, or change one'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the secrets, without their values (the default)'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from help" -f -a "remove" -d 'Remove a secret from the settings'
complete -c clause -n "__fish_clause_using_subcommand secret; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -f -a "log" -d 'List the hosts that the profile\'s sessions asked for'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -f -a "allow" -d 'Allow hosts, also in running sessions'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -f -a "deny" -d 'Refuse hosts, whatever allows them'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -f -a "check" -d 'Say whether the rules allow HOST or HOST:PORT, and exit 1 if not'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -f -a "gateway" -d 'Run the proxy and the key broker on a port, for containers that clause does not start'
complete -c clause -n "__fish_clause_using_subcommand net; and not __fish_seen_subcommand_from log allow deny check gateway help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from log" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -l seen -d 'Pick from the hosts in the log'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from allow" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from deny" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from check" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l port -d 'The port; 0 takes a free one' -r
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l bind -d 'The address. Whoever reaches it can use the proxy' -r
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l allow -d 'Allow a host as well: example.com, *.example.com, example.com:8443 or @github' -r
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l allowed-domains -d 'Allow the hosts in this file, one a line [default: /etc/allowed-domains.txt]' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from gateway" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from help" -f -a "log" -d 'List the hosts that the profile\'s sessions asked for'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from help" -f -a "allow" -d 'Allow hosts, also in running sessions'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from help" -f -a "deny" -d 'Refuse hosts, whatever allows them'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from help" -f -a "check" -d 'Say whether the rules allow HOST or HOST:PORT, and exit 1 if not'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from help" -f -a "gateway" -d 'Run the proxy and the key broker on a port, for containers that clause does not start'
complete -c clause -n "__fish_clause_using_subcommand net; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "show" -d 'List every setting with its value and source (the default)'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "get" -d 'Print one value'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "set" -d 'Set a value; a list is written a,b or as TOML'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "unset" -d 'Remove a value from the file'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "edit" -d 'Open the file in your editor'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "path" -d 'Print the file\'s path'
complete -c clause -n "__fish_clause_using_subcommand config; and not __fish_seen_subcommand_from show get set unset edit path help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from get" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from unset" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from edit" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -s g -l global -d 'Use the file that all profiles share, not the profile\'s'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -l project -d 'Use the file of this project alone'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -l all-projects -d 'Use the profile\'s file, for all of its projects (the default, but for `secret add github`)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from path" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "show" -d 'List every setting with its value and source (the default)'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "get" -d 'Print one value'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "set" -d 'Set a value; a list is written a,b or as TOML'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "unset" -d 'Remove a value from the file'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "edit" -d 'Open the file in your editor'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "path" -d 'Print the file\'s path'
complete -c clause -n "__fish_clause_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand run" -s f -l file -d 'Read the task from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l input-format -d 'stream-json passes Claude\'s own messages on from stdin' -r -f -a "text\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand run" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand run" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l model -d 'An alias such as sonnet, or a full name' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l effort -d 'How hard the model thinks' -r -f -a "low\t''
medium\t''
high\t''
xhigh\t''
max\t''"
complete -c clause -n "__fish_clause_using_subcommand run" -l fallback-model -d 'The model to use when the first is overloaded' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l system-prompt -d 'Replace Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l append-system-prompt -d 'Add to Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l append-system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l api-key -d 'Use this key; others can see it in `ps`, so prefer ANTHROPIC_API_KEY' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l output -d 'What goes to stdout' -r -f -a "text\t''
json\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand run" -l json-schema -d 'Answer with JSON that fits this schema' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l tools -d 'The only tools that exist, such as "Read,Bash(git *)"; "" for none' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l disallowed-tools -d 'Tools to remove' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l permission-mode -d 'Claude\'s permission mode, instead of skipping permissions' -r -f -a "default\t''
manual\t''
acceptEdits\t''
auto\t''
plan\t''
dontAsk\t''
bypassPermissions\t''"
complete -c clause -n "__fish_clause_using_subcommand run" -l mcp-config -d 'MCP servers' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l settings -d 'Claude Code settings' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l max-turns -d 'The most answers from the model' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l max-budget -d 'Stop once this much is spent' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l timeout -d 'Seconds, or a time such as 10m; exits with 124' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l resume -d 'Continue this conversation' -r -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand run" -l session-id -d 'The id for a new conversation' -r
complete -c clause -n "__fish_clause_using_subcommand run" -s n -l name -d 'Name the conversation' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l seed -d 'Work on a copy of this folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l out -d 'Keep the copy, as it ends up, in this new or empty folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l add-dir -d 'Mount this folder too, at the same path' -r -F
complete -c clause -n "__fish_clause_using_subcommand run" -l on-create -d 'A shell command that prepares the container' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l image -d 'Run in this image instead of the profile\'s' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l devcontainer -d 'Use the project\'s dev container, or the one in .devcontainer/NAME' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand run" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand run" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand run" -l no-stdin -d 'Ignore piped input'
complete -c clause -n "__fish_clause_using_subcommand run" -s y -l yes -d 'The launcher\'s answers are accepted, though nothing is asked'
complete -c clause -n "__fish_clause_using_subcommand run" -l json -d 'Short for --output json'
complete -c clause -n "__fish_clause_using_subcommand run" -s v -l verbose -d 'Show each tool call, and Claude\'s warnings'
complete -c clause -n "__fish_clause_using_subcommand run" -l debug -d 'Also show Claude\'s command line and its debug log'
complete -c clause -n "__fish_clause_using_subcommand run" -l no-skip-permissions -d 'Refuse whatever would need permission'
complete -c clause -n "__fish_clause_using_subcommand run" -l continue -d 'Continue the workspace\'s latest conversation'
complete -c clause -n "__fish_clause_using_subcommand run" -l fork-session -d 'Go on in a copy of the earlier conversation'
complete -c clause -n "__fish_clause_using_subcommand run" -l no-session-persistence -d 'Do not save the conversation'
complete -c clause -n "__fish_clause_using_subcommand run" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand run" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand run" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand run" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand run" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand prompt" -s f -l file -d 'Read the task from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l input-format -d 'stream-json passes Claude\'s own messages on from stdin' -r -f -a "text\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand prompt" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand prompt" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l model -d 'An alias such as sonnet, or a full name' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l effort -d 'How hard the model thinks' -r -f -a "low\t''
medium\t''
high\t''
xhigh\t''
max\t''"
complete -c clause -n "__fish_clause_using_subcommand prompt" -l fallback-model -d 'The model to use when the first is overloaded' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l system-prompt -d 'Replace Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l append-system-prompt -d 'Add to Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l append-system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l api-key -d 'Use this key; others can see it in `ps`, so prefer ANTHROPIC_API_KEY' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l output -d 'What goes to stdout' -r -f -a "text\t''
json\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand prompt" -l json-schema -d 'Answer with JSON that fits this schema' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l tools -d 'The only tools that exist, such as "Read,Bash(git *)"; "" for none' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l disallowed-tools -d 'Tools to remove' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l permission-mode -d 'Claude\'s permission mode, instead of skipping permissions' -r -f -a "default\t''
manual\t''
acceptEdits\t''
auto\t''
plan\t''
dontAsk\t''
bypassPermissions\t''"
complete -c clause -n "__fish_clause_using_subcommand prompt" -l mcp-config -d 'MCP servers' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l settings -d 'Claude Code settings' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l max-turns -d 'The most answers from the model' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l max-budget -d 'Stop once this much is spent' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l timeout -d 'Seconds, or a time such as 10m; exits with 124' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l resume -d 'Continue this conversation' -r -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand prompt" -l session-id -d 'The id for a new conversation' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -s n -l name -d 'Name the conversation' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l seed -d 'Work on a copy of this folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l out -d 'Keep the copy, as it ends up, in this new or empty folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l add-dir -d 'Mount this folder too, at the same path' -r -F
complete -c clause -n "__fish_clause_using_subcommand prompt" -l on-create -d 'A shell command that prepares the container' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l image -d 'Run in this image instead of the profile\'s' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l devcontainer -d 'Use the project\'s dev container, or the one in .devcontainer/NAME' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand prompt" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand prompt" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand prompt" -l no-stdin -d 'Ignore piped input'
complete -c clause -n "__fish_clause_using_subcommand prompt" -s y -l yes -d 'The launcher\'s answers are accepted, though nothing is asked'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l json -d 'Short for --output json'
complete -c clause -n "__fish_clause_using_subcommand prompt" -s v -l verbose -d 'Show each tool call, and Claude\'s warnings'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l debug -d 'Also show Claude\'s command line and its debug log'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l no-skip-permissions -d 'Refuse whatever would need permission'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l continue -d 'Continue the workspace\'s latest conversation'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l fork-session -d 'Go on in a copy of the earlier conversation'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l no-session-persistence -d 'Do not save the conversation'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand prompt" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand prompt" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand chat" -s s -l session -d 'The conversation to continue or start; otherwise a new one gets a name' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -s f -l file -d 'Read the task from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l input-format -d 'stream-json passes Claude\'s own messages on from stdin' -r -f -a "text\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand chat" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand chat" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l model -d 'An alias such as sonnet, or a full name' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l effort -d 'How hard the model thinks' -r -f -a "low\t''
medium\t''
high\t''
xhigh\t''
max\t''"
complete -c clause -n "__fish_clause_using_subcommand chat" -l fallback-model -d 'The model to use when the first is overloaded' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l system-prompt -d 'Replace Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l append-system-prompt -d 'Add to Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l append-system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l api-key -d 'Use this key; others can see it in `ps`, so prefer ANTHROPIC_API_KEY' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l output -d 'What goes to stdout' -r -f -a "text\t''
json\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand chat" -l json-schema -d 'Answer with JSON that fits this schema' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l tools -d 'The only tools that exist, such as "Read,Bash(git *)"; "" for none' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l disallowed-tools -d 'Tools to remove' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l permission-mode -d 'Claude\'s permission mode, instead of skipping permissions' -r -f -a "default\t''
manual\t''
acceptEdits\t''
auto\t''
plan\t''
dontAsk\t''
bypassPermissions\t''"
complete -c clause -n "__fish_clause_using_subcommand chat" -l mcp-config -d 'MCP servers' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l settings -d 'Claude Code settings' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l max-turns -d 'The most answers from the model' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l max-budget -d 'Stop once this much is spent' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l timeout -d 'Seconds, or a time such as 10m; exits with 124' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l resume -d 'Continue this conversation' -r -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand chat" -l session-id -d 'The id for a new conversation' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -s n -l name -d 'Name the conversation' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l seed -d 'Work on a copy of this folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l out -d 'Keep the copy, as it ends up, in this new or empty folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l add-dir -d 'Mount this folder too, at the same path' -r -F
complete -c clause -n "__fish_clause_using_subcommand chat" -l on-create -d 'A shell command that prepares the container' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l image -d 'Run in this image instead of the profile\'s' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l devcontainer -d 'Use the project\'s dev container, or the one in .devcontainer/NAME' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand chat" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand chat" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand chat" -l no-stdin -d 'Ignore piped input'
complete -c clause -n "__fish_clause_using_subcommand chat" -s y -l yes -d 'The launcher\'s answers are accepted, though nothing is asked'
complete -c clause -n "__fish_clause_using_subcommand chat" -l json -d 'Short for --output json'
complete -c clause -n "__fish_clause_using_subcommand chat" -s v -l verbose -d 'Show each tool call, and Claude\'s warnings'
complete -c clause -n "__fish_clause_using_subcommand chat" -l debug -d 'Also show Claude\'s command line and its debug log'
complete -c clause -n "__fish_clause_using_subcommand chat" -l no-skip-permissions -d 'Refuse whatever would need permission'
complete -c clause -n "__fish_clause_using_subcommand chat" -l continue -d 'Continue the workspace\'s latest conversation'
complete -c clause -n "__fish_clause_using_subcommand chat" -l fork-session -d 'Go on in a copy of the earlier conversation'
complete -c clause -n "__fish_clause_using_subcommand chat" -l no-session-persistence -d 'Do not save the conversation'
complete -c clause -n "__fish_clause_using_subcommand chat" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand chat" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand chat" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand chat" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand chat" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -f -a "list" -d 'List them, the latest first (the default)'
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -f -a "show" -d 'Show one'
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -f -a "delete" -d 'Forget one; Claude\'s history keeps its words'
complete -c clause -n "__fish_clause_using_subcommand session; and not __fish_seen_subcommand_from list show delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from list" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from list" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from show" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from show" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from show" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from delete" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from delete" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from delete" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from help" -f -a "list" -d 'List them, the latest first (the default)'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show one'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Forget one; Claude\'s history keeps its words'
complete -c clause -n "__fish_clause_using_subcommand session; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l check -d 'A shell command that must pass, whatever the model says' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l retries -d 'How often to try again after the first attempt [default: 3]' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -s f -l file -d 'Read the task from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l input-format -d 'stream-json passes Claude\'s own messages on from stdin' -r -f -a "text\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand cowork" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand cowork" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l model -d 'An alias such as sonnet, or a full name' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l effort -d 'How hard the model thinks' -r -f -a "low\t''
medium\t''
high\t''
xhigh\t''
max\t''"
complete -c clause -n "__fish_clause_using_subcommand cowork" -l fallback-model -d 'The model to use when the first is overloaded' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l system-prompt -d 'Replace Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l append-system-prompt -d 'Add to Claude\'s system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l append-system-prompt-file -d 'The same, from a file' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l api-key -d 'Use this key; others can see it in `ps`, so prefer ANTHROPIC_API_KEY' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l output -d 'What goes to stdout' -r -f -a "text\t''
json\t''
stream-json\t''"
complete -c clause -n "__fish_clause_using_subcommand cowork" -l json-schema -d 'Answer with JSON that fits this schema' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l tools -d 'The only tools that exist, such as "Read,Bash(git *)"; "" for none' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l disallowed-tools -d 'Tools to remove' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l permission-mode -d 'Claude\'s permission mode, instead of skipping permissions' -r -f -a "default\t''
manual\t''
acceptEdits\t''
auto\t''
plan\t''
dontAsk\t''
bypassPermissions\t''"
complete -c clause -n "__fish_clause_using_subcommand cowork" -l mcp-config -d 'MCP servers' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l settings -d 'Claude Code settings' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l max-turns -d 'The most answers from the model' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l max-budget -d 'Stop once this much is spent' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l timeout -d 'Seconds, or a time such as 10m; exits with 124' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l resume -d 'Continue this conversation' -r -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand cowork" -l session-id -d 'The id for a new conversation' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -s n -l name -d 'Name the conversation' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l seed -d 'Work on a copy of this folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l out -d 'Keep the copy, as it ends up, in this new or empty folder' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l add-dir -d 'Mount this folder too, at the same path' -r -F
complete -c clause -n "__fish_clause_using_subcommand cowork" -l on-create -d 'A shell command that prepares the container' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l image -d 'Run in this image instead of the profile\'s' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l devcontainer -d 'Use the project\'s dev container, or the one in .devcontainer/NAME' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand cowork" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand cowork" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-plan -d 'Start without a plan'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-verify -d 'Do without the verifier; checks still run'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-stdin -d 'Ignore piped input'
complete -c clause -n "__fish_clause_using_subcommand cowork" -s y -l yes -d 'The launcher\'s answers are accepted, though nothing is asked'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l json -d 'Short for --output json'
complete -c clause -n "__fish_clause_using_subcommand cowork" -s v -l verbose -d 'Show each tool call, and Claude\'s warnings'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l debug -d 'Also show Claude\'s command line and its debug log'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-skip-permissions -d 'Refuse whatever would need permission'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l continue -d 'Continue the workspace\'s latest conversation'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l fork-session -d 'Go on in a copy of the earlier conversation'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-session-persistence -d 'Do not save the conversation'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand cowork" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand cowork" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand ask" -l system -d 'The system prompt' -r
complete -c clause -n "__fish_clause_using_subcommand ask" -s m -l model -d 'A model from the catalog' -r
complete -c clause -n "__fish_clause_using_subcommand ask" -l messages -d 'Earlier turns, as a JSON list of {"role", "content"}' -r -F
complete -c clause -n "__fish_clause_using_subcommand ask" -l image -d 'Attach a PNG, JPEG, GIF or WebP file; may be repeated' -r -F
complete -c clause -n "__fish_clause_using_subcommand ask" -l json-schema -d 'Answer with a JSON object that fits this schema, given inline or as a file' -r
complete -c clause -n "__fish_clause_using_subcommand ask" -s P -l profile -d 'Use this profile\'s image and settings instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand ask" -l sandbox -d 'The tier [default: container]' -r -f -a "flags\t'Claude Code\'s own lockdown flags, with your permissions'
os\t'Also bubblewrap on Linux, or sandbox-exec on macOS'
container\t'Also a container of the profile\'s image'"
complete -c clause -n "__fish_clause_using_subcommand ask" -l adapter -d 'The CLI that makes the call [default: claude]' -r -f -a "claude\t'Claude Code'
codex\t'OpenAI\'s Codex'
gemini\t'Google\'s Gemini CLI'
opencode\t'OpenCode'"
complete -c clause -n "__fish_clause_using_subcommand ask" -l binary -d 'That CLI\'s program: on this machine for flags and os, in the image for container' -r -F
complete -c clause -n "__fish_clause_using_subcommand ask" -l timeout -d 'The deadline; 0 is none [default: 90]' -r
complete -c clause -n "__fish_clause_using_subcommand ask" -l max-bytes -d 'The longest answer [default: 4194304]' -r
complete -c clause -n "__fish_clause_using_subcommand ask" -l audit -d 'Append a line of JSON about the call, with no prompt, answer or key in it' -r -F
complete -c clause -n "__fish_clause_using_subcommand ask" -l auth -d 'Which login that is; `login` and `host` imply --subscription' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand ask" -l stdin -d 'Add piped input to the prompt'
complete -c clause -n "__fish_clause_using_subcommand ask" -l json -d 'Print JSON, with the model, token counts and cost'
complete -c clause -n "__fish_clause_using_subcommand ask" -l stream -d 'Print the answer as it is written'
complete -c clause -n "__fish_clause_using_subcommand ask" -l probe -d 'List the tiers that work here, and ask nothing'
complete -c clause -n "__fish_clause_using_subcommand ask" -l no-gate -d 'Let well-known injection phrases through'
complete -c clause -n "__fish_clause_using_subcommand ask" -l subscription -d 'Use your Claude login instead of an API key'
complete -c clause -n "__fish_clause_using_subcommand ask" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l port -d 'The port; 0 takes a free one [env: CLAUDEBOX_PORT, PORT] [default: 3000]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l bind -d 'The address [env: CLAUSE_SERVER_BIND] [default: 127.0.0.1]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l allow-host -d 'Also answer requests for this host name' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l allow-origin -d 'Let the web pages of this origin call the server, as in http://localhost:5173' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l name -d 'Tells several servers apart [env: CLAUDEBOX_NAME] [default: default]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l context -d 'Show this folder, read-only, at /workspace/context' -r -F
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l grant -d 'Give /prompt requests these things of the profile\'s, which they otherwise lack' -r -f -a "mounts\t''
variables\t''
services\t''
ssh-agent\t''
claude-folder\t''"
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l image -d 'Run /prompt in this image instead of the profile\'s [env: CLAUDEBOX_IMAGE]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l max-concurrent -d 'How many requests run at once [env: MAX_CONCURRENT] [default: 4]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l max-queue -d 'How many more may wait' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l timeout -d 'The most time for one request\'s run' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l warm -d 'How many containers are kept ready for /prompt, and as many for /v1' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l allowed-domains -d 'Allow the hosts in this file, one a line' -r -F
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l openai -d 'Also serve OpenAI\'s API at /v1 [env: OPENAI_COMPAT=1]'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l foreground -d 'Stay in this terminal, and log to stderr too [env: CLAUSE_SERVER_FOREGROUND=1]'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l no-auth -d 'With no key, serve other users too, and an address other than loopback'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l detached
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -f -a "stop" -d 'End the server once its requests are answered; a second stop ends them too'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -f -a "status" -d 'Show whether it runs, and where'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -f -a "logs" -d 'Print its log'
complete -c clause -n "__fish_clause_using_subcommand server; and not __fish_seen_subcommand_from stop status logs help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from stop" -l name -d 'Tells several servers apart [env: CLAUDEBOX_NAME] [default: default]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from stop" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from status" -l name -d 'Tells several servers apart [env: CLAUDEBOX_NAME] [default: default]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from status" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from status" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from logs" -l name -d 'Tells several servers apart [env: CLAUDEBOX_NAME] [default: default]' -r
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from logs" -l tail -d 'How many of the last lines' -r
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from logs" -s f -l follow -d 'Go on printing until the server ends'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from logs" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from help" -f -a "stop" -d 'End the server once its requests are answered; a second stop ends them too'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from help" -f -a "status" -d 'Show whether it runs, and where'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from help" -f -a "logs" -d 'Print its log'
complete -c clause -n "__fish_clause_using_subcommand server; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand claude" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand claude" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand claude" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand claude" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand claude" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand claude" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand claude" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand claude" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand claude" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand claude" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand status" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand status" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand status" -l network -d 'What the container can reach' -r -f -a "open\t''
audit\t''
allowlist\t''
ask\t''"
complete -c clause -n "__fish_clause_using_subcommand status" -l allow -d 'Allow this host, such as example.com or @github. If no mode is set, others are then refused' -r
complete -c clause -n "__fish_clause_using_subcommand status" -l auth -d 'Where the credential comes from' -r -f -a "auto\t''
login\t''
env\t''
host\t''"
complete -c clause -n "__fish_clause_using_subcommand status" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand status" -l docker -d 'Give the session a Docker engine of its own'
complete -c clause -n "__fish_clause_using_subcommand status" -l repository -d 'From a subfolder, mount the whole git repository'
complete -c clause -n "__fish_clause_using_subcommand status" -l no-checkpoint -d 'Do not record the workspace for `diff` and `undo`'
complete -c clause -n "__fish_clause_using_subcommand status" -l no-container -d 'Run Claude directly, for a job that is already in a container'
complete -c clause -n "__fish_clause_using_subcommand status" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand doctor" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand doctor" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand doctor" -l json -d 'Print JSON'
complete -c clause -n "__fish_clause_using_subcommand doctor" -l docker -d 'Try a session\'s own Docker engine too, even if this folder has never used one'
complete -c clause -n "__fish_clause_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand update" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand update" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand update" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand keep" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand keep" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand keep" -l dry-run -d 'List the changes, and keep none'
complete -c clause -n "__fish_clause_using_subcommand keep" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand export" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand export" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand export" -l dry-run -d 'Show the list and copy nothing'
complete -c clause -n "__fish_clause_using_subcommand export" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand export" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand export" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand prune" -s P -l profile -d 'Use this profile instead of the folder\'s' -r -f -a "(clause internal/profiles)"
complete -c clause -n "__fish_clause_using_subcommand prune" -s w -l workspace -l workdir -d 'Use this folder instead of the current one' -r -F
complete -c clause -n "__fish_clause_using_subcommand prune" -l homes -d 'Free this project\'s lasting homes'
complete -c clause -n "__fish_clause_using_subcommand prune" -l private -d 'Free this project\'s private folders'
complete -c clause -n "__fish_clause_using_subcommand prune" -l docker -d 'Free this project\'s Docker images, containers and volumes'
complete -c clause -n "__fish_clause_using_subcommand prune" -l checkpoints -d 'Free this project\'s checkpoints, after which its past sessions cannot be undone'
complete -c clause -n "__fish_clause_using_subcommand prune" -l all -d 'Free those for every project, not only this one'
complete -c clause -n "__fish_clause_using_subcommand prune" -l gone -d 'Free all that belongs to folders that are gone; with -w, also to that one on a missing drive'
complete -c clause -n "__fish_clause_using_subcommand prune" -l json -d 'Print JSON, and free nothing'
complete -c clause -n "__fish_clause_using_subcommand prune" -s y -l yes -d 'Answer yes to every question'
complete -c clause -n "__fish_clause_using_subcommand prune" -s n -l no -d 'Answer no to every question'
complete -c clause -n "__fish_clause_using_subcommand prune" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand completions" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand version" -s h -l help -d 'Print help'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "diff" -d 'Show what a session changed'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "undo" -d 'Revert what a session changed'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "rewind" -d 'Go back to the end of a turn: files, git and conversation'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "ps" -d 'List the running sessions'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "attach" -d 'Join this folder\'s running session'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "shell" -d 'Open a shell in this folder\'s running session'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "port" -d 'Forward a port of a running session, or list or remove its forwards'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "stop" -d 'End a running session'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "apply" -d 'Bring a task\'s work into this checkout'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "discard" -d 'Stop a task, and remove its worktree and branch'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "login" -d 'Sign a profile in to Claude'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "import" -d 'Copy your own Claude\'s set-up into the profile, without its login and secrets'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "add" -d 'Add Debian packages to the image, and to this folder\'s running session'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "secret" -d 'Let sessions use a token that stays on the host'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "net" -d 'See which hosts were asked for, and allow or deny them'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "config" -d 'Show and change settings'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "run" -d 'Give Claude one task in this folder, with no terminal'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "prompt" -d 'Give Claude one task in an empty workspace, under the allowlist'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "chat" -d 'Continue a named conversation'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "session" -d 'List, show and delete named conversations'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "cowork" -d 'Plan, execute and verify a task, and try again until it passes'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "ask" -d 'Make one model call that cannot touch this machine'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "server" -d 'Serve Claude over HTTP, also to OpenAI\'s clients'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "claude" -d 'Stand in for the `claude` program, for editors and SDKs'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "status" -d 'Show what a launch here would use, and why'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "doctor" -d 'Check the engine, the image, the credential and file ownership'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "update" -d 'Rebuild the image from a fresh base, with the newest Claude Code'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "keep" -d 'Give this project\'s changes to Claude\'s set-up to the whole profile'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "export" -d 'Copy this project\'s conversations and memory to the host\'s Claude'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "prune" -d 'Show what is stored for each project, and free disk space'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "version" -d 'Print the version'
complete -c clause -n "__fish_clause_using_subcommand help; and not __fish_seen_subcommand_from diff undo rewind ps attach shell port stop apply discard login import add secret net config run prompt chat session cowork ask server claude status doctor update keep export prune completions version help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from secret" -f -a "add" -d 'Add a secret, or change one'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from secret" -f -a "list" -d 'List the secrets, without their values (the default)'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from secret" -f -a "remove" -d 'Remove a secret from the settings'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from net" -f -a "log" -d 'List the hosts that the profile\'s sessions asked for'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from net" -f -a "allow" -d 'Allow hosts, also in running sessions'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from net" -f -a "deny" -d 'Refuse hosts, whatever allows them'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from net" -f -a "check" -d 'Say whether the rules allow HOST or HOST:PORT, and exit 1 if not'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from net" -f -a "gateway" -d 'Run the proxy and the key broker on a port, for containers that clause does not start'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "show" -d 'List every setting with its value and source (the default)'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "get" -d 'Print one value'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "set" -d 'Set a value; a list is written a,b or as TOML'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "unset" -d 'Remove a value from the file'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "edit" -d 'Open the file in your editor'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "path" -d 'Print the file\'s path'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from session" -f -a "list" -d 'List them, the latest first (the default)'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from session" -f -a "show" -d 'Show one'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from session" -f -a "delete" -d 'Forget one; Claude\'s history keeps its words'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from server" -f -a "stop" -d 'End the server once its requests are answered; a second stop ends them too'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from server" -f -a "status" -d 'Show whether it runs, and where'
complete -c clause -n "__fish_clause_using_subcommand help; and __fish_seen_subcommand_from server" -f -a "logs" -d 'Print its log'
complete -c clause -n __fish_clause_needs_command -f -a "(clause internal/profiles)" -d Profile
complete -c clause -n "__fish_clause_using_subcommand diff" -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand attach" -f -a "(clause internal/sessions)"
complete -c clause -n "__fish_clause_using_subcommand shell" -f -a "(clause internal/sessions)"
complete -c clause -n "__fish_clause_using_subcommand stop" -f -a "(clause internal/sessions)"
complete -c clause -n "__fish_clause_using_subcommand apply" -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand discard" -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand run" -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand prompt" -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand chat" -f -a "(clause internal/tasks)"
complete -c clause -n "__fish_clause_using_subcommand cowork" -f -a "(clause internal/tasks)"
