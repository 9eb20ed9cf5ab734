use std::process::Command;

use super::*;
use crate::git_config;
use crate::home::Home;
use crate::workspace::repositories::{self, GitPlace, SearchDepth};

struct User {
    host: Host,
    _folder: tempfile::TempDir,
}

impl User {
    fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let system = home.join("system").display().to_string();
        let variables = [("GIT_CONFIG_SYSTEM".into(), system)].into();
        let host = Host { cwd: home.clone(), home, variables, ..Host::default() };
        let user = Self { host, _folder: folder };
        user.run(script);
        user
    }

    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.host.home).env_clear();
        shell.envs(&self.host.variables).env("HOME", &self.host.home).env("PATH", "/usr/bin:/bin");
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.host.home.join(name), text).unwrap();
    }

    /// From now on, git has what it has inside.
    fn keep_only_the_guards(&self, folder: &str) {
        let layout = Layout::read(&self.host.home.join(folder)).unwrap();
        let mut nested = Vec::new();
        for place in repositories::search(&layout.root, &[], SearchDepth::Workspace) {
            if let GitPlace::Folder(path) = place {
                nested.push(path.strip_prefix(&layout.root).unwrap().into());
            }
        }
        let guards = self.read(folder).filter_guards(&layout, &nested, true, None);
        let guards = git_config::write(&guards.settings);
        self.write("script", FilterGuards::SCRIPT);
        self.write(".gitconfig", &guards.replace(FilterGuards::SCRIPT_PATH, "~/script"));
    }

    fn read(&self, folder: &str) -> HostGit {
        let workspace = self.host.home.join(folder).canonicalize().unwrap();
        HostGit::read(&self.host, &workspace)
    }
}

#[test]
fn conditions_hold_where_git_says_so() {
    let mut user = User::new(
        "git init -qb topic/a work/app; git init -qb main 'own/{a,b}'; mkdir work/app/sub; ln -s work link
         cd work/app; git remote add origin git@example.com:firm/app.git
         git -c user.name=T -c user.email=t@example.com commit -qm first --allow-empty
         git worktree add -q ../../own/tree",
    );
    user.write("more", "[user]\nemail = included\n");
    let conditions = "gitdir:~/work/ gitdir:~/work gitdir:work/ gitdir:./work/app/.git gitdir:~/WORK/ \
        gitdir/i:~/WORK/ gitdir:~/*/.git gitdir:~/w*/*/.git gitdir:/**/own/ gitdir:{a,b}/ gitdir:~/link/ \
        gitdir:~/[ow]*/ onbranch:main onbranch:topic/ onbranch:* unknown:x \
        hasconfig:remote.*.url:git@example.com:firm/** hasconfig:remote.*.url:git@example.com:*";
    let mut included = 0;
    for condition in conditions.split(' ') {
        user.write(
            ".gitconfig",
            &format!("[user]\nemail = usual\n[includeIf \"{condition}\"]\npath = more\n"),
        );
        for folder in ["work/app", "work/app/sub", "own/{a,b}", "own/tree", "link/app"] {
            let typed = user.host.home.join(folder).display().to_string();
            user.host.variables.insert("PWD".into(), typed);
            let expected = user.run(&format!("cd '{folder}'; git config user.email"));
            assert_eq!(
                user.read(folder).get("user.email"),
                Some(&*expected),
                "{condition} {folder}"
            );
            included += usize::from(expected == "included");
        }
    }
    assert!(included > 30, "{included}");
}

#[test]
fn later_files_win_and_name_the_ignore_file() {
    let user = User::new("mkdir -p .config/git app");
    user.write("system", "[user]\nname = system\nemail = system\n[pull]\nrebase\n");
    user.write(".config/git/config", "[user]\nname = xdg\nemail = xdg\n");
    user.write(".config/git/ignore", "usual\n");
    user.write(".config/git/attributes", "*.png binary\n");
    let found = user.read("app");
    assert_eq!([found.ignore, found.attributes], ["usual\n", "*.png binary\n"]);
    user.write(".gitconfig", "\u{feff}[includeIf \"gitdir:~/app/\"]\r\n\tpath = ~/more # mine\r\n");
    user.write("more", "[core]\nexcludesFile = ~/rules\n[User]\nName = more\n");
    user.write("rules", "\u{feff}named\r\n");
    let found = user.read("app");
    let values = ["user.name", "user.email", "pull.rebase"].map(|key| found.get(key).unwrap());
    assert_eq!((values, &*found.ignore), (["more", "xdg", "true"], "named\n"));
    assert_eq!(found.trusted_ignore(), "named\n");
    assert_eq!(found.left_out, [""; 0]);
}

#[test]
fn a_file_that_a_session_could_write_or_that_git_refuses_is_named_and_left_out() {
    let user = User::new("mkdir -p app old .clause/profiles/a/.claude; ln -s ../safe app/link");
    let old = Home::locate(&user.host).project_dir(&user.host.home.join("old"));
    std::fs::create_dir_all(old).unwrap();
    for (name, text, why) in [
        ("app/config", "", "is where a session can write"),
        ("old/config", "", "is where a session can write"),
        (".clause/profiles/a/.claude/gitconfig", "", "is where a session can write"),
        ("app/link", "", "is a link"),
        ("broken", "[", "has a line that git refuses"),
    ] {
        user.write(name, &format!("[core]\neditor = planted\n{text}"));
        user.write(".gitconfig", &format!("[core]\neditor = own\n[include]\npath = {name}\n"));
        let found = user.read("app");
        assert_eq!(found.get("core.editor"), Some("own"), "{name}");
        assert!(found.left_out[0].contains(&format!("{name} {why}")), "{:?}", found.left_out);
    }
    user.write(".gitconfig", &"[include]\npath = .gitconfig\n".repeat(9));
    assert!(user.read("app").left_out.concat().ends_with("is included too often"));
}

#[test]
fn dotfiles_that_were_a_workspace_give_the_name_and_the_ignore_rules_and_lead_nowhere_else() {
    let user = User::new(
        "mkdir -p app dotfiles/git .config other; ln -s dotfiles/git/main .gitconfig
         ln -s ../dotfiles/git .config/git; ln -s dotfiles/ignore .gitignore_global
         echo usual >dotfiles/git/ignore; echo named >dotfiles/ignore; ln -s ../key dotfiles/link-ignore
         for name in key other/.gitignore dotfiles/.env dotfiles/git/credentials; do echo secret >$name; done
         git config -f .gitconfig.local user.email ada@example.com; git config -f other/config user.name secret",
    );
    let dotfiles = Home::locate(&user.host).project_dir(&user.host.home.join("dotfiles"));
    std::fs::create_dir_all(dotfiles).unwrap();
    let own = "[user]\nname = Ada\n[gpg]\nprogram = planted\n[include]\npath = .gitconfig.local\n\
        path = ~/other/config\npath = ~/dotfiles/../other/config\n";
    for (named, rules) in [
        ("~/.gitignore_global", "named\n"),
        ("~/dotfiles/ignore", "named\n"),
        ("~/key", "usual\n"),
        ("~/other/.gitignore", "usual\n"),
        ("~/dotfiles/../other/.gitignore", "usual\n"),
        ("~/dotfiles/.env", "usual\n"),
        ("~/.config/git/credentials", "usual\n"),
        ("~/dotfiles/link-ignore", ""),
    ] {
        user.write(".gitconfig", &format!("{own}[core]\nexcludesFile = {named}\n"));
        let mut found = user.read("app");
        assert_eq!(found.ignore, rules, "{named}");
        let values = ["user.name", "user.email", "gpg.program"].map(|key| found.get(key));
        assert_eq!(values, [Some("Ada"), Some("ada@example.com"), None]);
        found.drop_exposed_settings();
        assert!(found.identity().is_empty());
        assert_eq!(found.trusted_ignore(), "", "{named}");
    }
}

#[test]
fn what_may_enter_a_container_reads_back_the_same_and_names_no_program_or_credential() {
    let user = User::new("mkdir app");
    let kept = r#"[user]
        name = " Ada \"L\" \\ #1; \n[core]\npager = x"
        email = ada@example.com
        [pull]
        rebase
        [color "diff"]
        old = red bold
        [versionsort]
        suffix = -beta
        suffix = -rc
        [alias]
        lg = -p log --format='%h\t%s'
        aliases = config --get-regexp alias
    "#;
    user.write("kept", kept);
    let expected = user.run("git config -f kept --list | sed 's/^pull.rebase$/&=true/'");
    let others = "[alias]\nup = pull\nup = !secret\nsh = \"! secret\"\n\
        a = -c http.extraHeader=secret push\nb = push https://secret@example.com/a\n\
        c = config github.token secret\nd = clone -c http.extraHeader=secret\n\
        [remote]\npushDefault = https://me:secret@example.com\n[user]\nsigningKey = secret\n\
        [core]\neditor = secret\nhooksPath = secret\n[credential]\nhelper = secret\n\
        [url \"https://secret@example.com\"]\ninsteadOf = a\n[pull]\ntwohead = secret\n\
        [diff \"x\"]\ncommand = secret\n[commit]\ngpgSign = true\n";
    user.write(".gitconfig", &format!("[user]\nemail = earlier\n{kept}\n{others}"));
    let found = user.read("app");
    user.write("written", &git_config::write(&[found.identity(), found.preferences(47)].concat()));
    assert_eq!(user.run("git config -f written --list"), expected);
}

#[test]
fn a_pattern_of_any_size_is_matched_or_named() {
    let user = User::new("git init -q app");
    user.write("more", "[user]\nname = included\n");
    for (pattern, is_named) in [("a?".repeat(200_000), true), ("**/?".repeat(2000), false)] {
        user.write(".gitconfig", &format!("[includeIf \"gitdir/i:{pattern}\"]\npath = more\n"));
        let found = user.read("app");
        assert_eq!(found.get("user.name"), None);
        assert_eq!(found.left_out.concat().ends_with("an includeIf of over 8 KiB"), is_named);
    }
}

#[test]
fn a_value_that_an_older_git_would_refuse_becomes_the_nearest_that_it_takes() {
    let user = User::new("mkdir app");
    // Then come the values for 2.30 and 2.39. `-` is none.
    let table = "
        merge.stat compact true true
        merge.stat off off off
        merge.conflictStyle zdiff3 diff3 zdiff3
        branch.autoSetupMerge simple true simple
        help.autocorrect yes immediate immediate
        help.autocorrect prompt 0 prompt
        help.autocorrect 10 10 10
        status.showUntrackedFiles no no no
        core.abbrev off 40 off
        core.commentChar // - -
        color.diff.old default - default
        color.diff.old #f00 - -
        tag.sort -v:refname -v:refname -v:refname
        diff.wsErrorHighlight old,new old,new old,new";
    for row in table.trim().lines() {
        let words: Vec<_> = row.split_whitespace().collect();
        user.write(".gitconfig", &git_config::write(&[Setting::new(words[0], words[1])]));
        let found = user.read("app");
        let value = |version| found.preferences(version).pop().map_or("-".into(), |it| it.value);
        assert_eq!([value(30), value(39)], words[2..], "{row}");
        assert_eq!(found.left_out, [""; 0]);
    }
    user.write(".gitconfig", "[fetch]\nprune = one-day\n");
    let found = user.read("app");
    assert_eq!(found.preferences(39), []);
    assert_eq!(found.left_out, ["fetch.prune has a value that the git inside may refuse"]);
}

#[test]
fn the_signing_key_is_the_one_that_git_would_use_or_the_error_says_what_is_missing() {
    let mut user = User::new("mkdir app; touch key own");
    user.host.variables.insert("PATH".into(), "/nowhere".into());
    let ssh = "[gpg]\nformat = ssh\n[gpg \"ssh\"]\nprogram = ~/own\n";
    let gpg = "[gpg]\nprogram = earlier\n[gpg \"openpgp\"]\nprogram = ~/own\n";
    for (start, rest, expected) in [
        (gpg, "[user]\nsigningKey = ABCD!", r#"OpenPgp("ABCD!")"#),
        (gpg, "[user]\nname = A\nemail = a@example.com", r#"OpenPgp("A <a@example.com>")"#),
        (ssh, "[user]\nsigningKey = ~/key", "/key\")"),
        (ssh, "[user]\nsigningKey = key::ecdsa-x AA", r#"SshAgent("ecdsa-x AA")"#),
        (ssh, "[user]\nsigningKey = ssh-rsa AA", r#"SshAgent("ssh-rsa AA")"#),
        (ssh, "defaultKeyCommand = ssh-add -L", "SshDefault"),
        (ssh, "", "names no key"),
        (gpg, "", "names no key"),
        (ssh, "[user]\nsigningKey = key", "is a relative path"),
        (ssh, "[user]\nsigningKey = ~/gone", "/gone is missing"),
        ("", "[user]\nsigningKey = ABCD", "the program gpg is missing"),
        ("", "[gpg]\nformat = x509", "gpg.format is \"x509\""),
    ] {
        user.write(".gitconfig", &format!("{start}{rest}\n"));
        let found = user.read("app").signing(&user.host);
        let found = found.map_or_else(|error| error.message, |it| format!("{:?}", it.key));
        assert!(found.ends_with(expected), "{rest}: {found}");
    }
}

#[test]
fn git_with_the_guards_alone_stores_a_file_as_the_host_would_or_refuses() {
    for (filter, is_stored) in [
        ("clean = tr a-z A-Z", false),
        ("clean = tr a-z A-Z\nrequired = false", false),
        ("clean = tr a-z A-Z\nsmudge = cat\nrequired = true", false),
        ("clean = tr a-z A-Z\nsmudge = tr A-Z a-z", false),
        ("process = made-up\nclean = cat", false),
        ("required = yes", false),
        ("smudge = tr A-Z a-z", true),
        ("clean = cat\nsmudge = cat\nrequired = true", true),
        ("clean = tr a-z A-Z\nclean =", true),
    ] {
        let user = User::new(
            "git init -q app; cd app; echo old >old.x; git add .; rm old.x; echo new >new.x
             echo '*.x text=auto filter=My.own' >.gitattributes",
        );
        user.write(".gitconfig", &format!("[filter \"My.own\"]\n{filter}\n"));
        user.keep_only_the_guards("app");
        let listed = user.run("cd app; git checkout old.x; git add new.x || true; git ls-files");
        assert_eq!(listed, if is_stored { "new.x\nold.x" } else { "old.x" }, "{filter}");
    }
}

#[test]
fn a_missing_filter_stops_only_what_would_store_or_compare_a_change() {
    let user = User::new(
        r#"git config --global filter.up.clean 'tr a-z A-Z'; git config --global filter.up.smudge 'tr A-Z a-z'
           git init -qb main app; cd app; git config user.name T; git config user.email t@example.com
           echo '*.x text=auto filter=up' >.gitattributes; echo one | tee kept.x >"it's \$(a).x"
           git add .; git commit -qm a; git switch -qc side; echo two >"it's \$(a).x"
           touch -t 202001010000 *.x; git commit -qam b; git status"#,
    );
    user.keep_only_the_guards("app");
    let script = "cd app; git status -s; git switch -q main; touch it*; git status -s
        echo a >other; git add .; git commit -qm c; git stash -q; git archive HEAD >/dev/null; cat it*
        echo three >kept.x; git add . 2>&1 | head -1; git show :kept.x";
    assert_eq!(user.run(script), "ONE\nclause: this file's filter is set up only on the host\nONE");
}

#[test]
fn a_filter_of_the_repository_whose_program_is_missing_stores_nothing() {
    let submodule = "git init -q ../lib; git -C ../lib -c user.name=T -c user.email=t@example.com \
        commit -qm a --allow-empty; git -c protocol.file.allow=always submodule -q add ../lib in/lib";
    for (folder, before, file) in [
        (".", ":", "--local"),
        (".", "git config extensions.worktreeConfig true", "--worktree"),
        (".", "git config include.path ../one; git config -f one include.path two", "-f two"),
        (
            ".",
            "git config include.path ../two; git config -f two include.path loop; mkfifo pipe
               git config -f loop includeIf.onbranch:never.path loop
               git config -f loop includeIf.onbranch:nor.path pipe",
            "-f two",
        ),
        ("in/lib", submodule, "--local"),
        ("in/clone", "git init -q in/clone", "--local"),
    ] {
        let user = User::new(&format!(
            "git init -q app; cd app; {before}; cd {folder}
             git config {file} filter.own.clean made-up-program
             echo '*.x filter=own' >.gitattributes; echo text | tee a.x >b.x; git add a.x"
        ));
        user.keep_only_the_guards("app");
        let script = format!("cd app/{folder}; git add b.x || true; git ls-files");
        assert_eq!(user.run(&script), "a.x", "{before}");
    }
}

#[test]
fn a_repository_learns_no_filter_from_a_file_outside_it() {
    let user = User::new(
        "git config -f outside filter.own.clean x; git init -q app; cd app; ln -s ../outside link
         git config include.path ../link; git config --add include.path ../../outside",
    );
    let layout = Layout::read(&user.host.home.join("app")).unwrap();
    assert_eq!(user.read("app").filter_guards(&layout, &[], true, None).settings, []);
}
