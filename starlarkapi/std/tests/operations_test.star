"""Operations against a made-up host."""

load("@std//files.star", "block_in_file", "line_in_file")
load("@std//packages.star", "package")
load("@std//systemd.star", "service")

def _site(host, name):
    folder = "sites-enabled" if host.facts.os_family == "Debian" else "conf.d"
    conf = "/etc/nginx/%s/%s.conf" % (folder, name)
    version = host.ask(["nginx", "-v"]).stderr.partition("/")[2]
    host.own("site " + name, remote_exec(argv = ["rm", "-f", conf]), made = not host.stat(conf))
    host.do([package("nginx"), file(conf, content = "# " + version, notify = service("nginx", state = "reloaded"))])
    if host.do(remote_exec("nginx -t"), check = False).failed:
        print("broken")
    return version

site = operation(_site)
DEBIAN = {"os_family": "Debian"}
NGINX = {"nginx -v": {"stderr": "nginx/1.22\n"}}

def test_a_new_site_is_written_and_reloaded_once():
    done = apply([site("a"), site("b")], facts = DEBIAN, answers = NGINX)
    assert.eq(done.files, {"/etc/nginx/sites-enabled/a.conf": "# 1.22", "/etc/nginx/sites-enabled/b.conf": "# 1.22"})
    assert.eq(done.commands, ["package nginx", "nginx -t", "package nginx", "nginx -t", "service nginx"])
    assert.eq((done.result, done.changed, done.owned), ("1.22", True, ["site a", "site b"]))
    assert.eq([step.kind for step in done.steps][:3], ["remote_exec", "file", "remote_exec"])

def test_what_is_there_is_no_change():
    answers = NGINX | {"package *": "unchanged", "nginx -t": 1}
    done = apply(site("a"), facts = {"os_family": "RedHat"}, files = {"/etc/nginx/conf.d/a.conf": "# 1.22"}, answers = answers)
    assert.eq((done.changed, done.owned, done.printed), (False, [], ["broken"]))
    assert.not_contains(done.commands, "service nginx")

def test_nothing_is_invented():
    assert.fails(lambda: apply(site("a"), facts = DEBIAN), "no answer to \"nginx -v\"")
    assert.fails(lambda: apply(site("a"), answers = NGINX), "os_family")
    assert.fails(lambda: apply(site("a"), facts = {"family": "x"}), "has no family")
    assert.fails(lambda: apply(operation(lambda host: host.do(site("a"), check = False))(), facts = DEBIAN), "no answer")
    assert.fails(lambda: apply(remote_exec("make"), answers = {"m*e": 2}), "exit status 2")

def test_links_and_folders():
    look = operation(lambda host: [host.read("/l"), host.stat("/l").target, host.stat("/d").type, host.stat("/d/f").mode, host.stat("/x")])
    assert.eq(apply(look(), files = {"/l": {"target": "d/f"}, "/d/f": {"content": "t", "mode": 0o600}}).result, ["t", "d/f", "directory", "0600", None])

def test_options_pass_to_what_it_does():
    inner = operation(lambda host: host.do([remote_exec("a", env = {"B": "2"}, cwd = "sub"), file("f", content = "", sudo = False), local_exec("c")]))
    a, f, c = apply(operation(lambda host: host.do(inner()))(sudo = "app", env = {"A": "1"}, cwd = "/srv")).steps
    assert.eq((a.sudo, a.env, a.cwd), ("app", {"A": "1", "B": "2"}, "/srv/sub"))
    assert.eq((f.sudo, f.destination), (False, "/srv/f"))
    assert.eq((c.sudo, c.env, c.cwd), (None, None, None))

def test_edits_see_each_other():
    edits = [line_in_file("/f", "port " + secret("1234"), match = "^port "), block_in_file("/f", "b")]
    done = apply(edits, files = {"/f": "port 1\r\nx"})
    assert.eq(done.files["/f"], "port 1234\r\nx\n# BEGIN starprov\r\nb\r\n# END starprov\r\n")
    assert.false(apply(edits, files = done.files).changed)

def test_facts_are_mocked():
    script = lambda: output("cpus", instance("web", ssh("web.example")).facts.cpus)
    assert.eq(plan(script, mocks = {"instance.web": {"facts": {"cpus": 4}}}).outputs["cpus"], 4)

def test_steps_shows_an_operation():
    step = steps(site("a", sudo = True))[0]
    assert.eq((step.kind, step.operation, step.arguments, step.sudo), ("operation", "site", {"name": "a"}, True))
