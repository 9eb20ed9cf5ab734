//! The limit on processes, and the mounts that guard a hidden file and `.git`.

use std::path::PathBuf;
use std::process::{Child, Command};

use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};
use crate::mock::{Mock, Reply};

/// Root's script outlasts any polite request to end.
const STUBBORN: &str =
    "exec sudo bash -c 'trap \"\" TERM HUP PIPE; touch up; while :; do sleep 0.05; done'";

/// It leaves every mount behind, and renames through a folder that it opened before.
const MOVE_FROM_A_NAMESPACE: &str = r#"
import ctypes, os, sys
c, here = ctypes.CDLL(None), os.open(".", os.O_RDONLY)
if c.unshare(0x10020000):
    print("no namespace")
else:
    c.mount(b"none", b"/mnt", b"tmpfs", 0, None)
    os.chdir("/mnt")
    c.pivot_root(b".", b".")
    c.umount2(b".", 2)
    os.rename(sys.argv[1], "moved", src_dir_fd=here, dst_dir_fd=here)
"#;

fn start(sandbox: &Sandbox, script: &str) -> Child {
    let launch = sandbox.spawn(&["-n", "-t", "--", "-c", script]);
    wait_until("the session runs", || sandbox.has("up"));
    std::fs::remove_file(sandbox.path("up")).unwrap();
    launch
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn processes_are_limited_by_default_and_root_cannot_lift_that() {
    let script = "file=$(ls /sys/fs/cgroup/{pids/,}pids.max 2>/dev/null)
                  echo max | sudo tee $file >/dev/null 2>&1; cat $file";
    assert_eq!(Sandbox::on(Engine::Docker).inside(&["-n"], script).success(), "8192");
    // The rig's Podman has no controller, and must start all the same.
    let podman = Sandbox::on(Engine::Podman).inside(&["-n"], "true");
    assert!(podman.code == 0 && !podman.stderr.contains("Warning"), "{podman}");
}

on_both_engines! {
    fn a_hidden_file_or_git_folder_that_the_host_replaces_stops_a_command_that_cannot_start_again(sandbox) {
        sandbox.write("app/.env", "first");
        sandbox.sh("git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm first");
        sandbox.configure("workspace.hide = ['.env']");
        for (replace, lost) in [
            ("sed -i s/first/second/ app/.env", "app/.env"),
            ("git checkout app/.env", "app/.env"),
            ("mv app old; mkdir app; mv old/.env app", "app/.env"),
            ("cp -a .git copy; mv .git old/git; mv copy .git", ".git"),
        ] {
            let launch = start(&sandbox, STUBBORN);
            sandbox.sh(replace);
            let ran = sandbox.finish(launch);
            ran.ends(1, &format!("the session was stopped: [ROOT]/project/{lost} was removed or replaced"));
            ran.ends(1, "hint: `clause -n -t` resumes it");
            sandbox.wait_for_no_containers();
        }
    }

    fn a_namespace_of_its_own_cannot_move_a_guarded_path(sandbox) {
        sandbox.write(".env", "first");
        sandbox.sh("git init -q");
        sandbox.configure("workspace.hide = ['.env']");
        sandbox.write("move.py", MOVE_FROM_A_NAMESPACE);
        let script = "for path in .env .git; do python3 move.py $path; sudo python3 move.py $path; done
                      python3 -c 'import threading; threading.Thread(target=print, args=[1]).start()'";
        let ran = sandbox.inside(&["-n"], script);
        assert_eq!(ran.success(), "no namespace\n".repeat(4) + "1");
        assert!(sandbox.has(".env") && sandbox.has(".git") && !sandbox.has("moved"));
    }

    fn closing_the_folder_does_not_keep_a_loss_from_the_host(sandbox) {
        sandbox.write("app/.env", "first");
        sandbox.configure("workspace.hide = ['.env']");
        let launch = start(&sandbox, &format!("chmod 0 app; {STUBBORN}"));
        // As root, so that the folder stays closed to clause.
        std::fs::rename(sandbox.write("draft", "second"), sandbox.path("app/.env")).unwrap();
        sandbox.finish(launch).ends(1, "app/.env was removed or replaced, so it is no longer hidden");
    }

    fn an_edit_in_place_goes_unseen_and_a_lost_private_folder_stops_a_command(sandbox) {
        sandbox.write(".env", "first");
        sandbox.sh("git init -q");
        sandbox.configure("[workspace]\nhide = ['.env']\nprivate = ['node_modules']");
        let launch = start(&sandbox, "touch up; until [ -e go ]; do sleep 0.05; done; sleep 1; cat .env");
        sandbox.sh("echo second >.env; git add .env; git gc -q; touch go");
        assert_eq!(sandbox.finish(launch).success(), "");
        let launch = start(&sandbox, STUBBORN);
        sandbox.sh("rm -r node_modules");
        sandbox.finish(launch).ends(1, "node_modules was removed or replaced, so it no longer keeps the session");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_task_goes_on_in_a_new_container_unless_it_has_a_budget() {
    for (command, goes_on, said) in [
        ("run --no-stdin --json", true, r#""cost_usd":null"#),
        ("cowork --no-stdin --no-plan --no-verify --check true", true, "Done"),
        ("-n -p", true, "Done"),
        ("run --no-stdin --max-budget 5", false, "--continue resumes it"),
        ("-n --max-budget-usd 5 -p", false, "` resumes it"),
    ] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let mock =
            Mock::script([Reply::bash(STUBBORN), Reply::bash("cat .env"), Reply::text("Done")]);
        sandbox.use_api(&mock);
        sandbox.write(".env", "first");
        sandbox.configure("workspace.hide = ['.env']");
        let run = sandbox.spawn(&Vec::from_iter(command.split(' ').chain(["remember this"])));
        wait_until("the command runs", || sandbox.has("up"));
        wait_until("Claude has saved the task", || {
            !sandbox.sh("grep -rl 'remember this' ~/.clause/profiles || true").is_empty()
        });
        sandbox.sh("sed -i s/first/host-only/ .env");
        let ran = sandbox.finish(run);
        ran.ends(if goes_on { 0 } else { 1 }, ".env was removed or replaced");
        assert!((ran.stdout.replace(' ', "") + &ran.stderr).contains(said), "{command}: {ran}");
        let last = mock.requests().pop().unwrap();
        assert!(last.contains("remember this") && !last.contains("host-only"));
        assert_eq!(last.contains("Go on with the task"), goes_on, "{command}");
    }
}

/// A disk that ignores case, through FUSE. Rootless Podman cannot see a mount that is this new.
struct Disk(PathBuf);

impl Disk {
    /// The script mounts the file `$1` at `$2`, with the options `$3`.
    fn as_project(sandbox: &mut Sandbox, script: &str) -> Self {
        let (image, point) = (sandbox.root.join("image"), sandbox.create_folder("../disk"));
        std::fs::File::create(&image).unwrap().set_len(16 << 20).unwrap();
        let (uid, gid) = sandbox.user.unwrap();
        let mut mount = Command::new("sh");
        mount.args(["-ec", script, "sh"]).args([&image, &point]);
        let mounted = mount.arg(format!("allow_other,uid={uid},gid={gid}")).output().unwrap();
        assert!(mounted.status.success(), "{mounted:?}");
        sandbox.project = point.join("project");
        std::fs::create_dir(&sandbox.project).unwrap();
        Self(point)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(&self.0).status().unwrap();
    }
}

/// Its driver goes by paths, so the kernel takes each spelling for another file.
const EXFAT: &str = "mkfs.exfat $1; device=$(losetup --find --show $1)
                     mount.exfat-fuse -o $3 $device $2; losetup --detach $device";
/// Its driver goes by inodes, as a virtual machine's shared folders do, so a folder has one name.
const NTFS: &str = "mkntfs -qfF $1; lowntfs-3g -o ignore_case,$3 $1 $2";

#[test]
#[ignore = "needs the engines of tests/run"]
fn on_a_disk_that_ignores_case_every_spelling_is_covered() {
    for kind in [EXFAT, NTFS] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let _disk = Disk::as_project(&mut sandbox, kind);
        sandbox.sh("git init -q; mkdir -p app .git/hooks; echo host-only | tee .env app/.env");
        assert_eq!(sandbox.read("APP/.ENV"), "host-only\n");
        sandbox.configure("workspace.hide = ['.env']");
        let script = "sudo cat {.,{a,A}{p,P}{p,P}/.}{e,E}{n,N}{v,V} && ! sudo mv APP moved && \
                      sudo touch .{g,G}{i,I}{t,T}/hooks/planted && ! sudo mv .GIT moved";
        assert_eq!(sandbox.inside(&["-n"], script).success(), "", "{kind}");
        assert!(!sandbox.has(".git/hooks/planted"), "{kind}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn too_many_spellings_stop_the_launch_unless_the_kernel_knows_them_for_one() {
    for (kind, folders_have_one_name) in [(EXFAT, false), (NTFS, true)] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let _disk = Disk::as_project(&mut sandbox, kind);
        sandbox.sh("mkdir application; echo host-only | tee application/.env credentials.json");
        sandbox.configure("workspace.hide = ['.env']");
        let ran =
            sandbox.inside(&["-n"], "sudo cat {application,APPLICATION,Application}/.{env,ENV}");
        if folders_have_one_name {
            assert_eq!(ran.success(), "");
        } else {
            ran.ends(1, "APPLICATION/.env leads past its mount");
        }
        sandbox.configure("workspace.hide = ['credentials.json']");
        let ran = sandbox.inside(&["-n"], "cat CREDENTIALS.json");
        ran.ends(1, "credentials.json has too many spellings to cover");
        assert_eq!(ran.stdout, "");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_hints_for_too_many_spellings_work() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _disk = Disk::as_project(&mut sandbox, NTFS);
    sandbox.sh("echo host-only | tee .env credentials.json; echo sample >.env.example");
    let script = "sudo cat .ENV .env.example CREDENTIALS.json {keys,KEYS}/credentials.json; true";
    let launch = |more: &str| {
        sandbox.configure(&format!("workspace.hide = ['.env*', 'credentials.json', {more}]"));
        sandbox.inside(&["-n"], script)
    };
    launch("").ends(1, "add \"!.env.example\" to the end of workspace.hide");
    launch("'!.env.example'").ends(1, "add \"/keys\" to workspace.hide");
    sandbox.sh("mkdir keys; mv credentials.json keys; ln -s keys/credentials.json .");
    assert_eq!(launch("'!.env.example', '/keys'").success(), "sample");
    assert_eq!(sandbox.read("credentials.json"), "host-only\n");
}
