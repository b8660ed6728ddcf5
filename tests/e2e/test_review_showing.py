"""What the owner is shown of a review, on a terminal and in a pipe."""

from harness.files import as_user, held, make_repository, outside, put, reviewed, snapshot

pytestmark = as_user


def test_what_is_easily_missed_comes_first_and_output_is_folded(confined):
    make_repository(
        confined, "printf '*.log\\n/dist/\\n' > .gitignore; mkdir build; touch gone tool build/made"
    )
    script = """echo 2 > a; rm gone; chmod +x tool; ln -s /etc/passwd link; echo 1 > z.log; mkfifo pipe
        mkdir -p node_modules/x/.vscode dist sub/.vscode empty; echo 1 | tee .git/hooks/pre-push build/made
        seq 30 | while read n; do echo $n | tee node_modules/x/$n dist/$n; done
        touch node_modules/x/.vscode/a sub/.vscode/tasks.json; chmod +x node_modules/x/1"""
    listing = """added    .git/hooks/pre-push  (your tools obey it)
added    sub/.vscode/tasks.json  (your tools obey it)
changed  tool  (a new executable; mode 755, was 644)
added    link  (a link to /etc/passwd)
added    pipe  (a pipe or a socket)
added    z.log  (git ignores it)
removed  gone
changed  a
changed  build/made
added    empty/
added    dist/  (30 files)
added    node_modules/  (31 files; executables and links: 1)
"""
    assert listing in reviewed(confined, script).stderr
    assert confined.run("changes").stdout == listing
    text = confined.run("changes", "diff").stdout
    assert "changed  a\n@@ line 1\n-1\n+2\n" in text and "+29" not in text
    assert (
        "added    dist/29  (git ignores it)\n@@ line 1\n+29\n"
        in confined.run("changes", "diff", "dist").stdout
    )
    kinds = {row["path"]: row["kind"] for row in confined.json("changes")}
    assert (kinds["a"], kinds["tool"], kinds["dist/7"]) == (None, "executable", "ignored")


def test_no_tracked_file_is_folded_and_no_warning_is_cut_off(confined):
    make_repository(confined, "mkdir bin node_modules; touch bin/deploy node_modules/kept")
    put(confined.directory / "node_modules/old")
    script = """echo bin > .gitignore; echo 2 | tee bin/deploy bin/.envrc bin/made node_modules/kept
        rm node_modules/old; seq 50 | xargs touch; chmod +x [0-9]*; seq 100 199 | xargs touch; ln -s a link"""
    said = reviewed(confined, script).stderr
    assert said.count("a new executable") == 50 and "added    link" in said and "and 103 more" in said
    listing = confined.run("changes").stdout
    for line in ("bin/deploy", "bin/.envrc  (your tools obey it)", "bin/  (1 file)", "node_modules/kept"):
        assert f"  {line}\n" in listing
    assert "node_modules/  (1 file; removed: 1)" in listing


def test_a_folded_file_that_was_read_is_shown_again_if_it_changes(confined):
    reviewed(confined, "mkdir node_modules; echo good > node_modules/a")
    confined.run("changes", "diff", "node_modules")
    reviewed(confined, "echo evil > node_modules/a")
    confined.run("changes", "apply", status=1)
    assert "+evil" in confined.run("changes", "diff").stdout
    confined.run("changes", "apply")


def test_git_is_not_left_waiting_on_a_pipe(confined):
    make_repository(confined)
    assert ".gitignore is a pipe" in reviewed(confined, "touch b; mkfifo .gitignore").stderr


def test_a_long_file_shows_only_its_changed_lines_and_a_moved_one_none(confined):
    outside(confined, "seq 50000 > long; mkdir old; seq 3 > old/b")
    reviewed(confined, "sed -i 's/^2$/two/; /^25000$/d; s/^49999$/&\\nmore/' long; mv old new")
    text = confined.run("changes", "diff").stdout
    marked = [line for line in text.split("changed  long")[1].splitlines() if line.startswith(("+", "-"))]
    assert marked == ["-2", "+two", "-25000", "+more"] and "moved, unchanged, from old/b" in text


def test_nothing_of_the_commands_runs_or_hides_a_change_or_reaches_the_terminal(confined):
    make_repository(confined)
    ran = confined.root / "home/ran"
    script = f"""for key in core.pager core.fsmonitor diff.external diff.x.textconv gpg.program; do
            git config $key 'touch {ran}; true'; done
        echo '* -diff' | tee .gitattributes > .git/info/attributes; printf 'hidden\\033[2J\\n' > a
        git -c core.fsmonitor= commit -qam "$(printf 'subject\\033[2J')"; git config format.pretty format:
        git -c core.fsmonitor= replace HEAD HEAD^; echo 1 > a; touch "$(printf 'name\\033[2J\\nadded')" """
    reviewed(confined, script)
    text = confined.run("changes", "diff").stdout
    assert "+hidden\\x1b[2J" in text and "subject\\x1b[2J" in text and "name\\x1b[2J\\x0aadded" in text
    assert "refs/replace/" in text and "\x1b" not in text and not ran.exists()


def test_what_is_applied_is_what_was_shown(confined):
    reviewed(confined, "echo good | tee a b")
    confined.run("changes", "diff")
    reviewed(confined, "echo evil > a; touch b")
    assert (
        "a was not applied: the command has changed it" in confined.run("changes", "apply", status=1).stderr
    )
    assert sorted(snapshot(confined.directory)) == ["b"]
    assert "+evil" in confined.run("changes", "diff").stdout
    confined.run("changes", "apply")


def test_what_is_too_deep_to_show_is_not_applied(confined):
    reviewed(confined, "echo 1 > a; mkdir -p $(printf 'd/%.0s' $(seq 300))")
    assert "too deep" in confined.run("changes", "apply", status=1).stderr
    confined.run("changes", "discard", "d")
    assert held(confined) == {} and (confined.directory / "a").exists()


def test_the_review_at_exit_goes_through_the_pager_and_takes_paths(confined, terminal):
    put(confined.directory / "a", "mine\n")
    command = "PAGER='sed s/^/paged:/' NO_COLOR=1 stile run --review -- sh -c 'echo 2 | tee a b \"c d\" e'"
    terminal.clear().enter(command).expect("changed  a", "added    c d", "Read the diff now?")
    terminal.enter("").expect("paged:-mine", "apply, discard or diff")
    terminal.enter("d").expect("whole word")
    terminal.enter("apply a 'c d'").expect("applied 2", "stile undo", "still held")
    terminal.enter("discard b").expect("discarded 1")
    terminal.enter("").expect("they are kept")
    terminal.expect_prompt()
    assert sorted(snapshot(confined.directory)) == ["a", "c d"] and held(confined) == {"e": "added"}
    terminal.clear().enter("PAGER=absent stile changes").expect("added    e", "Read the diff now?")
    terminal.enter("y").expect("+2", "apply, discard or diff")
    reviewed(confined, "touch f")
    terminal.enter("apply").expect("no longer those that you were shown")
    terminal.enter("diff").expect("added    f")
    terminal.enter("apply").expect("applied 2")
    terminal.expect_prompt()
    assert held(confined) == {}
