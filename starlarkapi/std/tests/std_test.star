"""What @std declares, and what it refuses. The command's std_ script tests run it on real hosts."""

load("@std//cloud_init.star", "wait_for_cloud_init")
load("@std//files.star", "block_in_file", "line_in_file")
load("@std//git.star", "git_checkout")
load("@std//http.star", "fetch")
load("@std//packages.star", "package")
load("@std//systemd.star", "service", "unit")
load("@std//users.star", "authorized_keys", "group", "user")
load("@std//windows.star", "windows_feature", "windows_service")

_CHECKSUM = "ab" * 32
_KEY = "ssh-ed25519 AAAAC3Nz name"

def _everything(value):
    return [
        package(value),
        service(value),
        unit(value, value),
        group(value),
        user(value, group = value, groups = [value], shell = value, home = value, comment = value, password_hash = "$6$" + value),
        authorized_keys(value, _KEY + value),
        line_in_file(value, value, match = value, validate = value),
        block_in_file(value, value, marker = value, comment = value),
        fetch("https://" + value, value, sha256(value), owner = value, headers = {"X": value}),
        git_checkout(value, value, value),
        windows_feature(value),
        windows_service(value),
    ]

def _assert_passed_as_data(planned):
    assert.eq(len(planned), 13)
    for step in [step for step in planned if step.kind == "remote_exec"]:
        assert.not_contains(step.text, "marker7")
        assert.contains(str(step.env), "marker7")

def test_values_never_enter_a_command():
    _assert_passed_as_data(steps(_everything("marker7")))

def test_values_may_be_deferred():
    def script():
        host = instance("h", ssh("host.example"))
        host.provision("main", _everything(host.provision("probe", [remote_exec("hostname")]).stdout))

    _assert_passed_as_data(plan(script, mocks = {"*:probe": {"stdout": "marker7"}}).task("instance.h:main").steps)

def test_values_may_be_secret():
    assert.eq(len(steps(_everything(secret("marker7")))), 13)

def test_options_reach_the_step():
    step = steps(package("a", ["b=1.0", "c"], sudo = False, name = "mine", env = {"http_proxy": "p"}))[0]
    assert.eq({name: value for name, value in step.env.items() if value}, {"http_proxy": "p", "STD_NAMES": "a b=1.0 c", "STD_STATE": "present"})
    assert.eq(step.name, "mine")
    assert.false(step.sudo)

def test_who_runs_what():
    assert.eq([step.sudo for step in steps([package("a"), service("a"), user("a"), wait_for_cloud_init()])], [True] * 4)
    assert.eq(steps(authorized_keys("ann", _KEY))[0].sudo, "ann")
    assert.false(steps(line_in_file("f", "x"))[0].sudo)

def test_unit_files_get_their_suffix():
    for name, want in {"a": "a.service", "a.timer": "a.timer", "a.b": "a.b.service"}.items():
        assert.eq(steps(unit(name, "text"))[0].destination, "/etc/systemd/system/" + want)

def test_keys_are_read_from_a_file_however_saved():
    assert.eq(steps(authorized_keys("a", "# team\r\n\r\n%s \r\n" % _KEY))[0].env["STD_KEYS"], _KEY)

def test_refusals():
    for declare, message in [
        (lambda: package(), "package name is missing"),
        (lambda: package("a b"), "not a valid package name"),
        (lambda: package("--purge"), "not a valid package name"),
        (lambda: package("nginx-"), "not a valid package name"),
        (lambda: package("a", state = "installed"), 'state must be one of "present"'),
        (lambda: package("a", stat = "absent"), "stat"),
        (lambda: service("a*"), "not a valid unit name"),
        (lambda: user("a", uid = "5"), "uid must be a whole number"),
        (lambda: user("a", password_hash = "plain"), "must be a hash"),
        (lambda: authorized_keys("a", [], exclusive = True), "holds no key"),
        (lambda: authorized_keys("a", "~/.ssh/id.pub"), "must be public keys"),
        (lambda: line_in_file("f", "a\nb"), "single line"),
        (lambda: line_in_file("f", match = "a"), "line must be a string"),
        (lambda: line_in_file("~bob/f", "a"), "not with ~NAME"),
        (lambda: line_in_file("~/f", "a", cwd = "/srv"), "cwd has no use"),
        (lambda: line_in_file("f", "a", mode = 644), "mode must be written as"),
        (lambda: line_in_file("f", "a", mode = 400), "mode must be written as"),
        (lambda: line_in_file("f", "a", match = r"^port \d+"), "POSIX extended"),
        (lambda: block_in_file("f"), "content must be a string"),
        (lambda: fetch("file:///etc/hosts", "f", _CHECKSUM), "must start with https://"),
        (lambda: fetch("https://h", "f", "abc"), "64 hexadecimal digits"),
        (lambda: fetch("https://h", "f", _CHECKSUM, headers = {"a": "b\nc"}), "single line"),
        (lambda: git_checkout("u", "d", "--orphan"), "not a valid ref"),
        (lambda: windows_feature("Web-*"), "not a valid feature name"),
    ]:
        assert.fails(declare, message)
