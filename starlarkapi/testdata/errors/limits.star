x = "x" * (1 << 29) ### larger than the limit of 32 MiB
---
x = [0] * 10000000 ### more than 1000000 items
---
x = list(range(1 << 40)) ### more than 1000000 items
---
x = sorted(range(1 << 40)) ### larger than the limit
---
x = max(*range(1 << 40)) ### more than 1000000 items
---
x = []
x.extend(range(1 << 40)) ### more than 1000000 items
---
s = "x" * 100000
x = s.replace("x", s) ### larger than the limit
---
s = "x" * 100000
x = s.join(["a"] * 100000) ### larger than the limit
---
x = ("{0}" * 100000).format("x" * 100000) ### larger than the limit
---
x = ("%(a)s" * 100000) % {"a": "x" * 100000} ### larger than the limit
---
x = ("," * 2000000).split(",") ### more than 1000000 items
---
x = 3
for _ in range(100):
    x = x * x ### more than 65536 bits
---
x = int("9" * 1000000) ### more than 65536 bits
---
x = []
for _ in range(1000):
    x = [x]
str(x) ### nested more than 200 deep
---
x = []
x.append(x)
y = x == [] or len(x)
output("x", x) ### contains itself
---
x = ("a" * 1000,)
for _ in range(100):
    x = (x, x)
y = {x: 1} ### larger than the limit
---
json.decode("[" * 1000000) ### nested more than 200 deep
---
x = ssh("h")
for _ in range(100):
    x = ssh("h", jump = x) ### more than 20 jumps
---
template("files/doubling.tmpl") ### larger than the limit
---
steps = [local_exec("true")] * 3000
for i in range(1000):
    null_resource(str(i), provision = steps) ### more than 1000000 steps
