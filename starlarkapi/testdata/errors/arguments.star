# One run reports each of these.
remote_exec("a", sudoo = True) ### no argument sudoo hint: did you mean sudo\?
remote_exec(inline = ["a"]) ### did you mean commands\?
remote_exec("a", "b") ### got 2 arguments without a name, and takes at most 1
remote_exec() ### commands, script or argv is needed
remote_exec("a", script = "b") ### commands and script cannot both be given
remote_exec("a", args = ["b"]) ### args is only for a script
remote_exec(argv = []) ### argv is empty
remote_exec(["a", 1]) ### commands has an int at index 1
remote_exec(1, pty = "yes") ### commands must be a string or list of strings, not an int ### pty must be a bool, not a string hint: write True or False
remote_exec("a", commands = "b") ### commands is given twice
remote_exec("a", timeout = "soon") ### timeout must be a duration, not "soon" hint: .*"90s"
remote_exec("a", timeout = -1) ### timeout must be a duration
remote_exec("a", retries = -1) ### retries must be a count
remote_exec("a", on_failure = "contine") ### must be "fail" or "continue", not "contine" hint: did you mean continue\?
remote_exec("a", env = {"A": [1]}) ### env has a list under "A"
remote_exec("a", env = {"A=": "1"}) ### cannot name a variable
remote_exec("a", ok_codes = 1) ### put it in a list
local_exec("a", connection = ssh("h")) ### takes no connection
file("a") ### source or content is needed
file("a", content = {"a": 1}) ### json.encode
file("a", content = path("x")) ### content is a path
sha256(path("x")) ### text is a path, not the file's content hint: use read_file
yaml.decode(path("x") + "/a.yaml") ### text is a path
remote_exec("cat", stdin = path("x")) ### stdin is a path
remote_exec(path("x.sh")) ### use script =
ssh("h", private_key = path("id")) ### use private_key_file
file("a", content = "", mode = 644) ### 644 is decimal, and would give the mode 1204 hint: write "0644"
file("a", content = "", mode = "rw") ### must be a file mode
file("a", content = "", delete = True) ### only for a folder
file("", content = "") ### destination is empty
wait_for(port = 70000) ### must be a port number
wait_for(port = 1, path = "a") ### port and path cannot both be given
download("a") ### destination is missing
ssh("me@host") ### give the user and the port by name
ssh("host:22") ### give the user and the port by name
ssh("::1")
ssh("h", host_key_policy = "no") ### "accept-new", "strict" or "off"
ssh("h", jump = "bastion") ### jump must be a connection, not a string
ssh("h", jump = winrm("w")) ### jump must be an SSH connection
winrm("h", auth = "ntml") ### did you mean ntlm\?
rollout(batch = 0) ### at least 1
cidr.host("10.0.0.0/30", 4) ### has room for 4
cidr.subnet("10.0.0.0/24", 26, 0) ### only 8 bits to add
cidr.hots("10.0.0.0/30", 1) ### did you mean host\?
re.match("(a)", "a").group(1) ### list has no .group field or method hint: a match is a list
json.decode("[\n1,\n]") ### json.decode: line 3: unexpected character.*trailing commas
json.encode(len) ### got the function len where data is needed
yaml.decode("a: 1\na: 2") ### line 2: this key is given twice
yaml.decode("a: 1\n---\nb: 2") ### more than one document
yaml.decode("&a [*a]") ### contains itself
base64.decode("!") ### not Base64
x = "a" + 1 ### unknown binary op: string \+ int hint: use str
y = {"name": 1}["nmae"] ### did you mean name\?
---
# What follows from an error is not reported again, and a loop reports once.
bad = ssh(1) ### host must be a string
for i in range(50):
    node = instance("n%d" % i, bad)
    node.provision("a", [remote_exec("echo " + node.host.upper(), cdw = "/")]) ### did you mean cwd\?
if sha256(1).upper(): ### text must be a string
    fail("not reached")
---
fail("stop", 1) ### ^stop 1
remote_exec()
---
# A script's own words are never taken for the result of an earlier error.
fail("the host reported a failed value") ### ^the host reported a failed value
---
def helper(port):
    return wait_for(port = port) ### port number, not 0.*called from here ### port number, not -1.*called from here
helper(0)
helper(-1)
---
def server(name, port = 80):
    return name + str(port)
server("a", prot = 1) ### unexpected keyword argument "prot" hint: did you mean port\? note: main.star:\d+:1 it is defined here$
---
(lambda name, port: 1)("a") ### missing 1 argument \(port\) hint: it takes name, port
---
load("@std//http.star", "fetch")
fetch() ### function fetch missing .* hint: it takes url[^@]*$
---
# The interpreter's own errors get hints too.
[1][3] ### hint: indexes start at 0
"%02d" % 1 ### hint: .*no widths
"{".format() ### hint: .*braces
{} + {} ### hint: .*a \| b
[remote_exec("a")] + remote_exec("b") ### hint: join steps
"ip " + null_resource("a") ### hint: use one of its attributes
1 < "a" ### hint: convert one side
range("3") ### hint: convert it
int("x") ### hint: the text must be a number
print().x ### hint: a value is None
null_resource([1]) ### hint: the name comes first
for c in "abc": ### hint: use text.split
    pass
---
fail("list index 3 out of range") ### range hint: $
---
load("@std//files.star", "line_in_file")
load("@std//packages.star", "package")
package("a b") ### not a valid package name
line_in_file("/x", "a", match = 1) ### match must be a string
null_resource("a").provision("b", None) ### does not return them
line_in_file("/x", "a", stat = "absent") ### line_in_file: there is no argument stat hint: did you mean state\?
---
# A faulty connection does not hide what else is wrong with its machine.
web = instance("web", ssh("web", usr = "x")) ### did you mean user\?
web.provison("a", []) ### did you mean provision\?
