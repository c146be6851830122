"""What the operations of @std make of their arguments, and what they refuse before any host is contacted."""

load("@std//files.star", "absent", "directory", "ini_value", "line_in_file", "replace_in_file", "symlink", "unarchive")
load("@std//http.star", "fetch", "request")
load("@std//packages.star", "package", "package_file", "pip", "repository")
load("@std//system.star", "alternatives", "cron", "hostname", "kernel_module", "mount", "sysctl", "timezone")
load("@std//systemd.star", "daemon_reload", "drop_in", "mask", "timer")
load("@std//users.star", "sudoers", "user")

def _everything(value):
    return [
        directory(value, owner = value, group = value),
        absent(value),
        symlink(value, value),
        unarchive(value, url = "https://h/" + value, sha256 = sha256(value), owner = value),
        unarchive(value, archive = value),
        line_in_file(value, value, before = value, validate = value),
        line_in_file(value, value, match = value, backrefs = True),
        replace_in_file(value, value, value),
        ini_value(value, value, value, [value]),
        fetch("https://" + value, value),
        request("https://" + value, value, {"a": value}, {"X": value}),
        package(value + "=1*", recommends = False),
        package_file(value + ".deb"),
        repository(value, "https://" + value, "https://" + value, sha256(value), value, [value]),
        pip(value, virtualenv = value, python = value),
        sysctl("vm." + value, value),
        cron(value, "@daily", value, value, {"A": value}),
        kernel_module(value, {"a": value}),
        mount("/" + value, value, value, [value]),
        hostname(value),
        timezone(value),
        alternatives(value, "/" + value, "/" + value),
        drop_in(value, value, "[Service]\n" + value),
        timer(value, value, value, value, value),
        mask(value),
        daemon_reload(),
        sudoers(value, value),
        user(value, groups = ["other"], leave = [value], create_home = True),
    ]

def test_values_may_be_deferred_or_secret():
    def script():
        host = instance("h", ssh("host.example"))
        host.provision("main", _everything(host.provision("probe", [remote_exec("hostname")]).stdout))

    count = len(steps(_everything("plain")))
    assert.eq(len(plan(script).task("instance.h:main").steps), count)
    assert.eq(len(plan(script, mocks = {"*:probe": {"stdout": "known"}}).task("instance.h:main").steps), count)
    assert.eq(len(steps(_everything(secret("hunter2")))), count)

def test_a_made_up_host_needs_nothing_for_them():
    done = apply([directory("/a", "0700"), cron("job", "@daily", "true"), sysctl("vm.swappiness", 1), sudoers("ops", "a ALL=ALL")])
    assert.eq(done.commands, ["directory /a", "cron job", "sysctl vm.swappiness", "sudoers ops"])
    assert.eq(done.files, {"/etc/sudoers.d/ops": "a ALL=ALL\n"})

def _edited(step, text):
    files = apply(step, files = {"/f": text}).files
    assert.false(apply(step, files = files).changed)
    return files["/f"]

def test_edits():
    for step, before, after in [
        (ini_value("/f", "a", "k", 1), "", "[a]\nk = 1\n"),
        (ini_value("/f", "a", "k", 1), "[ a ] ; note\nk=1", "[ a ] ; note\nk=1"),
        (ini_value("/f", "a", "k", 1), "\ufeff[a]\r\n;k=0\r\n[b]\r\nk=2\r\n", "\ufeff[a]\r\nk = 1\r\n;k=0\r\n[b]\r\nk=2\r\n"),
        (ini_value("/f", "a", "k", secret("x=y#z")), "[a]\nk=1\nkk=1\n[a]\nk=2\n", "[a]\nk = x=y#z\nkk=1\n[a]\n"),
        (ini_value("/f", "a", "k", state = "absent"), "k=0\n[a]\nk\n", "k=0\n[a]\n"),
        (ini_value("/f", "b", "k", state = "absent"), "[a]\nk=1\n", "[a]\nk=1\n"),
        (line_in_file("/f", "x", before = "^none"), "a\n", "a\nx\n"),
        (line_in_file("/f", "x", match = "^b", after = "^c"), "b\nc\n", "x\nc\n"),
        (line_in_file("/f", secret("x1234567"), after = "^a"), "a\na\nb\n", "a\na\nx1234567\nb\n"),
        (line_in_file("/f", r"\1=on", match = "^#? ?(a|b)=", backrefs = True), "# a=off\nc=off\n", "a=on\nc=off\n"),
        (replace_in_file("/f", r"^old\n", ""), "old\nnew\nold", "new\n"),
        (replace_in_file("/f", r"a\nb$", "é"), "a\r\nb\r\n", "é\r\n"),
    ]:
        assert.eq(_edited(step, before), after)

def test_re_sub():
    assert.eq(re.sub(r"(a)|(?P<x>b)", r"[\1\g<x>\g<0>$1\\\n]", "abc"), "[aa$1\\\n][bb$1\\\n]c")
    assert.fails(lambda: re.sub("a", r"\1", "a"), "has no group 1")
    assert.fails(lambda: re.sub("a", "C:\\", "a"), "stands for nothing")
    assert.fails(lambda: re.sub("a", "x" * 1000000, "a" * 100000), "limit")

def test_refusals():
    for declare, message in [
        (lambda: absent("/"), "is not removed"),
        (lambda: absent("//etc/./"), "is not removed"),
        (lambda: absent("/home/ann/"), "is not removed"),
        (lambda: absent("."), "is not removed"),
        (lambda: absent("/srv/app/.."), "cannot hold"),
        (lambda: absent(""), "path is empty"),
        (lambda: directory("d", 755), "mode must be written as"),
        (lambda: directory("d", owner = "a:b"), "not a valid owner"),
        (lambda: directory("d", recursive = True), "no argument recursive"),
        (lambda: unarchive("d"), "give one of"),
        (lambda: line_in_file("f", "x", before = "a", after = "b"), "only one of"),
        (lambda: line_in_file("f", "x", backrefs = True), "needs match"),
        (lambda: line_in_file("f", r"\2", match = "(a)", backrefs = True), "has no group 2"),
        (lambda: replace_in_file("f", "(", ""), "missing closing"),
        (lambda: ini_value("f", "[s]", "k", 1), "without brackets"),
        (lambda: ini_value("f", "s", "k"), "must be a string or a number"),
        (lambda: ini_value("f", "s", "k", "a\n[b]"), "single line"),
        (lambda: request("https://h", statuses = ["200"]), "statuses must be numbers"),
        (lambda: request("https://h", headers = ["a: b"]), "headers must be a dict"),
        (lambda: package("php*"), "only for a version"),
        (lambda: package_file("tool.tar"), "must end in one of"),
        (lambda: repository("r", "https://h"), "key must be"),
        (lambda: repository("r", "deb https://h stable main", False), "the address alone"),
        (lambda: pip("-r requirements.txt"), "is not a requirement"),
        (lambda: sysctl("../../etc/passwd", 1), "not the name of a kernel parameter"),
        (lambda: sysctl("vm.swappiness"), "must be a string or a number"),
        (lambda: sysctl("vm.swappiness", ""), "value is empty"),
        (lambda: cron("db.backup", "@daily", "true"), "not a valid job name"),
        (lambda: cron("a", "* * * *", "true"), "five fields"),
        (lambda: cron("a", "0 24 * * *", "true"), "is no hour"),
        (lambda: cron("a", "*/0 * * * *", "true"), "is no minute"),
        (lambda: cron("a", "0 0 * * fri-mon", "true"), "is no day of the week"),
        (lambda: cron("a", "@daily"), "command must be a string"),
        (lambda: mount("data", "/dev/vdb", "ext4"), "must start with /"),
        (lambda: mount("/data", "/dev/vdb", "ext4", "ro, noexec"), "cannot hold spaces"),
        (lambda: mount("/", state = "absent"), "root file system"),
        (lambda: hostname("web_1"), "not a host name"),
        (lambda: timezone("../../etc/passwd"), "not a valid time zone"),
        (lambda: drop_in("a", "b", "Nice=1"), "must start with a section"),
        (lambda: timer("a", "true", "daily\nUnit=x"), "single line"),
        (lambda: sudoers("a.conf", "x"), "not a valid name"),
        (lambda: user("a", groups = "b", leave = "b"), "cannot both"),
        (lambda: user("a", remove_home = True), "only for state"),
        (lambda: wait_for(host = "db"), "host needs port"),
        (lambda: wait_for(host = "db:5432", port = 1), "a name or an address alone"),
    ]:
        assert.fails(declare, message)
