# Makes every kind of record, and every kind of stored value.
token = var("token", secret = True)
release = var("release", default = 1)

nodes = [fake.box("n%d" % i, label = "n%d" % i) for i in range(9)]
app = fake.box("app", label = "app", size = release, links = [node.id for node in nodes], connection = lambda self: ssh(self.ip))
setup = app.provision("setup", triggers = {"site": path("site")}, steps = [
    file("site", source = "site", mode = 0o640, owner = "www", sudo = True, delete = True),
    file("long", content = "line\n" * 100),
    file("token", content = token),
    remote_exec(script = "setup.sh", args = ["a", 1], env = {"A": "b"}, creates = None),
    remote_exec(["one", "two"], cwd = "/srv", ok_codes = [0, 2]),
    file("bye", source = "farewell.txt", when = "destroy"),
    remote_exec("leave " + token, when = "destroy"),
    remote_exec("leave " + token.upper(), when = "destroy"),
])

def site(answer):
    instance("plain", ssh("plain", port = 2222), provision = [remote_exec("release %d" % release)])
    null_resource("values", triggers = {
        "answer": answer,
        "all": [None, True, 1 << 70, 1.5, float("inf"), {"$key": "é"}, "é"[:1], secret("hidden")],
    })

module("site", site, answer = setup.stdout)
output("answer", setup.stdout)
output("where", path("site"))
