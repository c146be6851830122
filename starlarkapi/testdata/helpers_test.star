load("lib/names.star", "note")
load("lib/sub/deep.star", "both")

def test_loads_and_paths():
    assert.eq(both, [["a"], ["a"]])
    assert.eq(note(), "beside the library\n")

def test_glob():
    assert.eq(glob("lib/**/*.star"), ["lib/names.star", "lib/sub/cycle.star", "lib/sub/deep.star"])
    assert.eq(glob(path("lib/*.txt")), [path("lib/note.txt")])
    assert.eq(glob("nowhere/*"), [])

def test_template():
    assert.eq(template("files/optional.tmpl", size = 4096 * 1024 / 2, site = {"name": "a"}), "2097152 2097152.0 2097152 true false true 80 a\n")
    assert.eq(template("files/motd.tmpl", owner = "ops", users = [struct(name = "a"), {"name": "b"}]), "Owner: ops\n- a\n- b\n")
    values = dict(items = [1, "<a>", None], text = "it's", nothing = None, map = {"k": 1.5})
    assert.eq(template("files/functions.tmpl", key = "k", **values), """1,<a>, [1,"<a>",null] 'it'\\''s' [] 1.5\n""")
    assert.fails(lambda: template("files/functions.tmpl", key = "z", **values), 'there is no item "z"')

def test_template_waits():
    p = plan(lambda: output("text", template("files/motd.tmpl", owner = null_resource("a").id, users = [])), mocks = {"*.a": {"id": "7"}})
    assert.eq(p.outputs["text"], "Owner: 7\n")

def test_json():
    assert.eq(json.encode({"b": (1, None), "a": struct(c = 1.5)}), '{"a":{"c":1.5},"b":[1,null]}')
    assert.eq(json.encode(["a&<b>", 1.0]), '["a&<b>",1.0]')
    assert.eq(json.encode(["a&<b>", 1.0, None], terraform = True), r'["a\u0026\u003cb\u003e",1,null]')
    assert.eq(json.encode(None, terraform = True), "null")
    assert.eq(json.encode({"a": [1]}, indent = 2), '{\n  "a": [\n    1\n  ]\n}')
    assert.eq(json.decode("[12345678901234567890123]"), [12345678901234567890123])

def test_yaml():
    data = {"z": ["yes", "1", "a\nb\n", None, True], "a": {1: 2.0}, "big": 1 << 70}
    assert.eq(yaml.encode(data), 'z:\n  - "yes"\n  - "1"\n  - |\n    a\n    b\n  - null\n  - true\na:\n  1: 2.0\nbig: 1180591620717411303424\n')
    assert.eq(repr(yaml.decode(yaml.encode(data))), repr(data))
    assert.eq(yaml.decode("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\nc: 2024-01-02\n---\n"), {"a": {"p": 1, "q": 2}, "b": {"p": 1, "q": 3}, "c": "2024-01-02"})
    assert.eq(yaml.decode("# nothing"), None)

def test_base64_and_sha256():
    assert.eq([base64.encode("é!!"), base64.decode("w6kh\nIQ==\n"), base64.decode("w6khIQ")], ["w6khIQ==", "é!!", "é!!"])
    assert.eq(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")

def test_cidr():
    assert.eq([cidr.host("10.0.1.7/24", 5), cidr.host("10.0.1.0/24", -2), cidr.host("fd00::/64", 256)], ["10.0.1.5", "10.0.1.254", "fd00::100"])
    assert.eq([cidr.subnet("10.0.0.0/16", 4, 3), cidr.subnet("fd00::/48", 16, 1)], ["10.0.48.0/20", "fd00:0:0:1::/64"])
    assert.eq([cidr.contains("10.0.0.0/16", a) for a in ["10.0.9.9", "10.1.0.0", "10.0.1.0/24", "10.0.0.0/8"]], [True, False, True, False])

def test_shell_quote():
    assert.eq(shell_quote(["a/b", "", "it's", "$x y", "a=b", "~", 3]), """a/b '' 'it'\\''s' '$x y' 'a=b' '~' 3""")
