web = loopback.instance("web")
if web.private_ip.startswith("10."): ### this `if` needs loopback_instance.web.private_ip, which is not known until apply hint: .*compute\(fn, loopback_instance.web.private_ip\).*late = True
    pass
---
x = 1 if null_resource("a").id == "1" else 2 ### this `if` needs
---
x = [1 for _ in [1] if null_resource("a").id] ### this `if` needs
---
x = null_resource("a").id or "none" ### this `or` needs
---
x = (not null_resource("a").id) and 1 ### this `and` needs
---
for part in null_resource("a").id.split(): ### this `for` needs
    pass
---
for a, b in [null_resource("a").id.split()]: ### a deferred value is not known until apply
    pass
---
print(*null_resource("a").id.split()) ### this `\*` or `\*\*` needs
---
x = {null_resource("a").id: 1} ### a dict key or set item needs
---
x = {}
x[(1, null_resource("a").id)] = 1 ### a dict key or set item needs
---
x = [1]
x[len(null_resource("a").id)] = 1 ### this assignment needs
---
x = []
x += null_resource("a").id.split() ### extending a list needs.*x = x \+ more
---
x = null_resource("a").id.split()
x += ["b"] ### \+= cannot change a deferred list
---
null_resource("a").id.split().append("b") ### cannot be changed
---
x = null_resource("a").triggers
x["a"] = 1 ### cannot be changed
---
["a"].remove(null_resource("a").id) ### remove\(\) needs
---
# The result of the + would not follow the change.
inner = []
outer = [inner] + null_resource("a").id.split()
inner.append(1) ### frozen list hint: .*deferred work holds it
---
a = null_resource("a")
null_resource(a.id) ### the name of null_resource needs null_resource.a.id
remote_exec("x", when = a.id) ### the when of remote_exec needs
a.provision("t", a.id.split()) ### steps must be a list of steps, not a deferred value
a.id.uper() ### string has no .uper field or method hint: did you mean upper\?
a.id + 1 ### unknown binary op: string \+ int
remote_exec("x", pty = a.id) ### pty must be a bool, not a string
[a, a][len(a.id)] ### a choice among resources
dict([(a.id, 1)]) ### a dict key or set item needs
---
a = null_resource("a")
other = a.id + "x"
compute(lambda id: id + other, a.id) ### cannot use the deferred or secret value in other
compute(lambda id: a.triggers, a.id) ### cannot use the resource in a
compute(lambda id: null_resource(id), a.id) ### cannot call null_resource
compute(lambda id, node: id, a.id, a) ### cannot take a resource
compute(lambda: 1, a.id) ### has 0 parameters, and is given 1
---
# Run later, each of these would see the last i.
for i in range(2):
    compute(lambda id: id + str(i), null_resource("a%d" % i).id) ### i is assigned again.*i = i
def declare():
    for j in range(2):
        module("m%d" % j, lambda: {"j": j}, late = True) ### j is assigned again
declare()
---
# A default is read at once, as that hint says.
for i in range(2):
    compute(lambda id, i = i: id + str(i), null_resource("a%d" % i).id)
    compute(lambda id, last = lambda: i: id + str(last()), null_resource("b%d" % i).id) ### i is assigned again
---
seen = []
compute(lambda id: id in seen, null_resource("a").id)
seen.append("x") ### frozen list
---
# Were it a list, the other name would not see the change.
box = provider("example/cloud").box("b")
total = 0
total += box.cores
total += box.threads
other = box.disks
x = other
x += box.volumes ### may be a list hint: write x = x \+ y
