def test_provider_types_and_arguments():
    def script():
        google = provider("hashicorp/google-beta")
        image = google.data.compute_image("base", family = "debian")
        google.compute_instance("vm", name = "vm-1", disk = [{"image": image.id}], zone = None, arguments = {"lifecycle": "x"})
        provider("hashicorp/http").data.http("page")

    p = plan(script, mocks = {"data.google_compute_image.base": {"id": "i-1"}})
    assert.eq(sorted(p.resources), ["data.google_compute_image.base", "data.http.page", "google_compute_instance.vm"])
    assert.eq(p.resource("google_compute_instance.vm").arguments, {"name": "vm-1", "disk": [{"image": "i-1"}], "lifecycle": "x"})

def test_each_step_has_the_nearest_connection():
    def script():
        cloud = provider("example/cloud")
        box = cloud.box("b", connection = lambda self: ssh(self.ip, user = "me"))
        box.provision("own", [remote_exec("a"), remote_exec("b", connection = ssh("step"))])
        box.provision("other", [remote_exec("c")], connection = lambda self: ssh(self.ip + "-task"))
        null_resource("n").provision("borrowed", [remote_exec("d")], connection = box.connection)

    p = plan(script, mocks = {"cloud_box.b": {"ip": "box"}})
    assert.eq([step.host for task in p.tasks for step in p.task(task).steps], ["box", "step", "box-task", "box"])
    assert.before(p, "cloud_box.b:other", "null_resource.n:borrowed")

def test_a_task_in_triggers_is_waited_for():
    def script():
        config = null_resource("a").provision("config", [local_exec("true")])
        null_resource("b").provision("restart", [local_exec("true")], triggers = {"after": [config]})
        null_resource("c", provision = local_exec("true"))

    p = plan(script)
    assert.before(p, "null_resource.a:config", "null_resource.b:restart")
    assert.not_before(p, "null_resource.a:config", "null_resource.c:main")

def pool(size):
    nodes = [null_resource("n%d" % i, provision = [local_exec("true")]) for i in range(size)]
    return struct(nodes = nodes, ids = [node.id for node in nodes], size = size, hello = lambda: [local_exec("echo hello")], none = None)

def test_a_modules_data_waits_for_the_whole_module():
    def script():
        blue = module("blue", pool, size = 2)
        null_resource("reader", triggers = {"size": blue.size})
        for i in range(len(blue.ids)):
            null_resource("each%d" % i, triggers = {"id": blue["ids"][i]})
        if blue.size == 2 and blue.none == None:
            blue.nodes[0].provision("extra", blue.hello())

    p = plan(script)
    assert.before(p, "blue/null_resource.n1:main", "null_resource.reader")
    assert.before(p, "blue/null_resource.n1:main", "null_resource.each0")
    assert.eq(p.task("blue/null_resource.n0:extra").steps[0].text, "echo hello")

def test_a_resource_in_a_modules_result_is_read_after_the_whole_module():
    def inner():
        node = null_resource("node")
        null_resource("slow", provision = [local_exec("true")])
        return {"node": node, "nodes": [node], "task": node.provision("t", [local_exec("true")])}

    def script():
        m = module("m", inner)
        null_resource("reader", triggers = {"id": m.node.id})
        null_resource("listener", triggers = {"text": m.task.stdout})
        assert.true(m.node == m.nodes[0] and m.node in m.nodes and {m.node: 1}[m.nodes[0]] and m.node != null_resource("node"))

    p = plan(script)
    assert.before(p, "m/null_resource.slow:main", "null_resource.reader")
    assert.before(p, "m/null_resource.slow:main", "null_resource.listener")

def test_tasks_can_be_added_to_the_resources_of_modules_that_read_each_other():
    def script():
        a, b = [module(name, lambda: {"node": null_resource("n")}).node for name in ["a", "b"]]
        a.provision("join", [local_exec("join " + a.id + b.id)])
        b.provision("join", [local_exec("join " + a.id)])

    assert.eq(plan(script, mocks = {"a/*": {"id": "1"}, "b/*": {"id": "2"}}).task("a/null_resource.n:join").steps[0].text, "join 12")

def test_a_modules_known_data_can_count_and_name():
    def script():
        blue = module("blue", lambda: {"size": 2, "label": "x"})
        for i in range(blue.size):
            null_resource("%s%d" % (blue.label, i))

    assert.eq(plan(script).resources, ["null_resource.x0", "null_resource.x1"])

def test_modules_nest():
    assert.eq(plan(lambda: module("a", lambda: {"b": module("b", pool, size = 1)})).resources, ["a/b/null_resource.n0"])

def workers(names, owner, token):
    for name in names:
        null_resource(name, triggers = {"owner": owner.id}, provision = [local_exec("join " + token)])
    return {"count": len(names)}

def late_script():
    owner = null_resource("owner")
    found = owner.provision("find", [local_exec("list")])
    output("count", module("pool", workers, late = True, names = found.stdout.split(), owner = owner, token = secret("t0ken")).count)

def test_a_late_module_loops_on_its_inputs():
    p = plan(late_script, mocks = {"*:find": {"stdout": "a b"}})
    assert.eq(p.resources, ["null_resource.owner", "pool/null_resource.a", "pool/null_resource.b"])
    assert.eq(p.outputs, {"count": 2})
    assert.eq(p.task("pool/null_resource.a:main").steps[0].secrets, ["commands"])

def test_a_late_module_waits_for_its_inputs():
    assert.eq(plan(late_script).resources, ["null_resource.owner"])

def test_a_late_modules_errors():
    assert.fails(lambda: plan(late_script, mocks = {"*:find": {"stdout": "a a"}}), "declared twice")
    assert.fails(lambda: plan(lambda: module("m", lambda: {"n": null_resource("n")}, late = True)), "the result of late module m: got a resource")
    assert.fails(lambda: plan(lambda: module("m", lambda: var("v", 1), late = True)), "cannot declare a variable")

def test_a_late_modules_attributes_are_as_it_returned_them():
    def script():
        node = null_resource("node")
        m = module("m", lambda: {"ports": {80: "web"}, "pair": (node.id, 2), "token": secret("t0ken"), "later": null_resource("x").id}, late = True)
        output("read", [80 in m.ports, "%s:%d" % m.pair])
        node.provision("use", [local_exec("echo " + m.ports[80]), local_exec("echo " + m.token)])

    p = plan(script, mocks = {"*.node": {"id": "n1"}})
    assert.eq(p.outputs["read"], [True, "n1:2"])
    assert.eq([step.secrets for step in p.task("null_resource.node:use").steps], [[], ["commands"]])
    assert.fails(lambda: plan(lambda: output("n", module("m", lambda: {"count": 1}, late = True).cuont)), "did you mean count?")

def test_order_within_a_group_is_that_of_its_waves():
    def script():
        nodes = [loopback.instance(name) for name in ["a", "b"]]
        for node in nodes:
            for task in ["one", "two"]:
                node.provision(task, [file("peers", content = " ".join([peer.private_ip for peer in nodes]))])

    p = plan(script)
    assert.before(p, "loopback_instance.a:one", "loopback_instance.b:two")
    assert.not_before(p, "loopback_instance.a:two", "loopback_instance.b:one")
    assert.not_before(p, "loopback_instance.a:two", "loopback_instance.b:two")

def endless():
    module("m", endless, late = True)

def test_late_modules_cannot_nest_for_ever():
    assert.fails(lambda: plan(endless), "nested more than 50 deep")

def test_a_script_is_planned_with_variables():
    p = plan("files/site.star", vars = {"count": 2})
    step = p.task("instance.web1:main").steps[0]
    assert.eq([step.kind, step.host, step.args, step.text], ["remote_exec", "web1.example.com", [1], '#!/bin/sh\necho "$1"\n'])
    assert.fails(lambda: plan("files/site.star", vars = {"cuont": 2}), "did you mean count?")

def test_mocks_can_be_functions_and_the_last_wins():
    def script():
        nodes = [loopback.instance("n%d" % i) for i in range(3)]
        nodes[0].provision("peers", [file("peers", content = " ".join([node.private_ip for node in nodes]))])

    p = plan(script, mocks = {"loopback_instance.*": lambda address: {"private_ip": "10.0.0." + address[-1]}, "*.n2": {"private_ip": "last"}})
    assert.eq(p.task("loopback_instance.n0:peers").files, {"peers": "10.0.0.0 10.0.0.1 last"})
    assert.fails(lambda: plan(script, mocks = {"loopback_instance.m0": {}}), "matches nothing")
    assert.fails(lambda: plan(script, mocks = {"loopback_instance.n0": {"privateip": ""}}), "did you mean private_ip?")
    assert.fails(lambda: assert.eq(plan(script).task("loopback_instance.n0:peers").files, {"peers": ""}), "not known until apply")

def test_every_assertion_can_fail():
    p = plan(lambda: [null_resource("b", depends_on = [null_resource("a")])])
    assert.fails(lambda: assert.eq(1, 2, "why"), "the values differ: why")
    assert.fails(lambda: assert.ne(1, 1), "the values are equal")
    assert.fails(lambda: assert.true([]), "the condition is false")
    assert.fails(lambda: assert.false(1), "the condition is true")
    assert.fails(lambda: assert.contains("abc", "d"), '"d" is not there')
    assert.fails(lambda: assert.not_contains([1], 1), "1 is there")
    assert.fails(lambda: assert.matches("a", "^b"), "nothing matches ^b")
    assert.fails(lambda: assert.before(p, "null_resource.b", "null_resource.a"), "the other way round")
    assert.fails(lambda: assert.not_before(p, "null_resource.a", "null_resource.b"), "waits for")
    assert.fails(lambda: assert.before(p, "null_resource.a", "null_resource.c"), "the plan has no null_resource.c")
    assert.fails(lambda: assert.fails(lambda: 1, "x"), "did not fail")
    assert.fails(lambda: assert.fails(lambda: fail("y"), "x1"), "failed in another way")
