cloud = provider("example/cloud")

def later(fn, **attributes):
    """Returns what fn gives for a resource whose attributes are not known until they are mocked."""
    return plan(lambda: output("result", fn(cloud.box("b"))), mocks = {"cloud_box.b": attributes}).outputs["result"]

def test_operations_wait():
    assert.eq(later(lambda b: "%s:%d" % (b.ip, b.port + 1), ip = "a", port = 1), "a:2")
    assert.eq(later(lambda b: "{}-{x}".format(b.ip, x = [b.ip]), ip = "a"), 'a-["a"]')
    assert.eq(later(lambda b: b.ip.split(".")[-1:], ip = "1.2"), ["2"])
    assert.eq(later(lambda b: [b.ip == "a", [b.ip] != ["a"], b.ip in ["b"], "a" in b.ip, not b.ip], ip = "a"), [True, False, False, True, False])
    assert.eq(later(lambda b: json.encode({"k": b.ip}), ip = "a"), '{"k":"a"}')
    assert.eq(later(lambda b: json.decode(b.text)["k"], text = '{"k": [1]}'), [1])
    assert.eq(later(lambda b: math.floor(b.size), size = 2.5), 2)
    assert.eq(later(lambda b: cidr.host(b.block, 3), block = "10.0.0.0/24"), "10.0.0.3")
    assert.eq(later(lambda b: {"a": 1}.get(b.ip, 2), ip = "z"), 2)

def test_a_bound_method_waits():
    join = ",".join
    assert.eq(later(lambda b: join([b.ip, "z"]), ip = "a"), "a,z")
    assert.eq(later(lambda b: getattr(",", "join")([b.ip, "z"]), ip = "a"), "a,z")

def test_maps_have_fields_and_items():
    assert.eq(later(lambda b: [b.disk[0].size, b.disk[0]["size"], b["connection"]], disk = [{"size": 8}], connection = "c"), [8, 8, "c"])
    assert.eq(later(lambda b: [hasattr(b.tags, "a"), hasattr(b.tags, "z"), getattr(b.tags, "z", 1)], tags = {"a": 0}), [True, False, 1])

def test_unpacking():
    def swap(b):
        host, port = b.address.split(":")
        return [port, host]

    assert.eq(later(swap, address = "h:1"), ["1", "h"])
    assert.fails(lambda: later(swap, address = "h"), "got 1 values to unpack, want 2")

def test_later_changes_are_not_seen():
    def collect(b):
        parts, results = ["x"] * 100, []
        for part in [b.ip, "y"]:
            parts.append(part)
            results.append("".join(parts)[99:])
        parts[99] = "z"
        results.append("".join(parts)[99:])
        parts += ["w"]
        return results + ["".join(parts)[99:]]

    assert.eq(later(collect, ip = "a"), ["xa", "xay", "zay", "zayw"])

def test_types_survive_between_operations():
    assert.eq(later(lambda b: repr(compute(lambda ip: (ip, struct(a = set([1])), b"x", {1: 2}), b.ip)), ip = "a"), '("a", struct(a = set([1])), b"x", {1: 2})')

def test_types_that_are_certain_need_no_wait():
    text = "%s" % cloud.box("b").ip
    assert.eq([type(text), type(text.upper()), type(len(text)), text == None, text != []], ["string", "string", "int", False, True])

def test_order_that_is_settled_needs_no_wait():
    box = cloud.box("b")
    assert.eq([key for key, _ in sorted({"b": box.ip, "a": box.id}.items())], ["a", "b"])

def test_sorting_waits():
    assert.eq(later(lambda b: sorted([b.ip, "10"], key = lambda ip: int(ip)), ip = "9"), ["9", "10"])
    assert.eq(later(lambda b: max(b.size, 3), size = 5), 5)

def test_compute_gets_copies():
    def extend(items, more):
        items.append(more)
        return items

    original = [1]
    assert.eq([compute(extend, original, 2), original], [[1, 2], [1]])
    assert.eq(later(lambda b: compute(extend, b.items, more = b.ip), items = [1], ip = "a"), [1, "a"])

def test_a_deferred_error_names_its_cause():
    assert.fails(lambda: later(lambda b: b.ip + 1, ip = "a"), "unknown binary op: string + int")
    assert.fails(lambda: later(lambda b: compute(lambda ip: len, b.ip), ip = "a"), "got the function len")

def test_augmented_assignment_evaluates_its_target_once():
    calls, counts = [], {"a": "%s"}

    def key():
        calls.append(1)
        return "a"

    counts[key()] %= "x"
    assert.eq([calls, counts], [[1], {"a": "x"}])

def test_a_path_acts_as_a_string():
    p = path("files/hello.sh")
    text = str(p)
    assert.matches(text, "^.+testdata.files.hello.sh$")
    assert.eq([p + "", "%s" % p, "{}".format(p), ",".join([p]), p[:], json.decode(json.encode([p]))[0], p.strip()], [text] * 7)
    assert.true(p == text and p in [text] and "hello" in p and {p: 1}[text] and {text: 1}.get(p) and len(p) == len(text))
    assert.eq([type(p), sorted([p, "~"])], ["string", [text, "~"]])

def test_a_path_below_a_path_stands_for_its_content():
    def digest(p):
        return plan(lambda: null_resource("a", triggers = {"file": p})).resource("null_resource.a").triggers

    assert.eq(digest(path("files") + "/hello.sh"), digest(path("files/hello.sh")))
    assert.fails(lambda: digest(path("files") + "/missing"), "does not exist")

def test_a_known_secret_can_steer():
    words = secret("a b").split()
    assert.true(secret("x") != "" and not secret(""))
    planned = steps([remote_exec("echo " + word) for word in words] + [remote_exec("echo " + (secret("") or "plain"))])
    assert.eq([(step.text, step.secrets) for step in planned], [("echo a", ["commands"]), ("echo b", ["commands"]), ("echo plain", [])])

def test_only_the_secret_part_is_secret():
    step = steps([remote_exec("run", env = {"A": base64.encode(secret("s"))}, stdin = secret(cloud.box("b").ip))], mocks = {"cloud_box.b": {"ip": "a"}})[0]
    assert.eq([step.secrets, step.env, step.stdin], [["env", "stdin"], {"A": "cw=="}, "a"])
